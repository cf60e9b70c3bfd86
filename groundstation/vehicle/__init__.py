"""The link to PX4. Nothing else knows MAVSDK."""
