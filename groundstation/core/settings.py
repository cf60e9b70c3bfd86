from pydantic import BaseModel

from groundstation.link.client import Address
from groundstation.messages import Briefing


class CoreOptions(BaseModel):
    planner_module: str = "groundstation.host"
    share_host: str | None = None
    """Where supervisors may join once the pilot shares. None is every interface."""
    shadow: bool = False


class CoreSettings(BaseModel):
    briefing: Briefing
    pilot: Address
    simulator_id: int | None
    """When the station started a simulator, it arms only the vehicle that reports this."""
    options: CoreOptions
    camera_url: str | None = None
    """With the password, which the briefing leaves out."""
