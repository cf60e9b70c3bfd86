"""UA-NWM and the navigators built on it. Knows nothing of aircraft links or windows."""
