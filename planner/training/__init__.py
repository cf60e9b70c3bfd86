"""Data sets and the three training stages."""
