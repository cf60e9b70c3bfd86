"""The Plan place: goals, fence, limits and aircraft."""
