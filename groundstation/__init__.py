"""A ground station that flies a PX4 quadrotor to where a photo was taken."""
