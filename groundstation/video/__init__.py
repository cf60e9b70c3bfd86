"""The process that receives the camera."""
