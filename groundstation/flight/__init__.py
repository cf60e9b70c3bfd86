"""Decides what the aircraft does. No I/O; time is an argument."""
