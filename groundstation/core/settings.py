from pydantic import BaseModel, ConfigDict

from groundstation.link.client import Address
from groundstation.messages import Briefing


class CoreSettings(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    briefing: Briefing
    pilot: Address
    simulator_id: int | None
    """When the station started a simulator, it arms only the vehicle that reports this."""
