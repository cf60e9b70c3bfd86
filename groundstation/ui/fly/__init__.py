"""The Fly place, and the panels that draw a flight, live or replayed."""
