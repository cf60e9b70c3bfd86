"""The Review place: the logbook, and the replay of one flight. Nothing here can send a command."""
