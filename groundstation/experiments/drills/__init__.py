"""Faults done to the station's real processes in simulated flight, and the timing of an abort."""
