"""Navigators: from a photo and a live view to a plan."""
