"""The PX4 parameters that the stand-in obeys. A whole number is an INT32 on the wire; a float is a REAL32."""

from collections.abc import Mapping

Parameters = Mapping[str, int | float]

STOCK: Parameters = {
    "COM_OBL_RC_ACT": 0,
    "COM_OF_LOSS_T": 1.0,
    "NAV_DLL_ACT": 0,
    "COM_DL_LOSS_T": 10,
    "COM_LOW_BAT_ACT": 0,
    "COM_RC_OVERRIDE": 1,
    "GF_ACTION": 2,
    "RTL_RETURN_ALT": 30.0,
    "MIS_TAKEOFF_ALT": 2.5,
}
PREPARED: Parameters = {**STOCK, "COM_OBL_RC_ACT": 4, "NAV_DLL_ACT": 3, "COM_LOW_BAT_ACT": 2, "COM_RC_OVERRIDE": 3}
"""It lands when setpoints, the link or the battery give out, and sticks override Offboard."""
