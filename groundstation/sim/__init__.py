"""Seeded towns, a quadrotor, its camera, and a PX4 stand-in."""
