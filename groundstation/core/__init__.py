"""The process that alone commands the aircraft, records, and serves its clients."""
