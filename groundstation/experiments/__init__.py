"""Closed-loop episodes and data sets made in the simulator."""
