"""`bench video`."""
