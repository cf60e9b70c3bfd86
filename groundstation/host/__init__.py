"""The process that serves a navigator."""
