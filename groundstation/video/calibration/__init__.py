"""Measures a camera by what it sees on this laptop's screen."""
