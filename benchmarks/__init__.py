"""The planner's benchmarks, and the authors' schedule that they are measured against."""
