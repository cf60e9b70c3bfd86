"""How the station's processes start and talk."""
