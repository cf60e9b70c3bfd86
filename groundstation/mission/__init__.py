"""Mission files and goal photos: reading and checking."""
