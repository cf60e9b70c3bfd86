"""The places that goal photos come from."""
