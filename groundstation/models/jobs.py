"""What the window asks of a helper process, so that torch and downloads stay out of its own."""

from typing import Literal

from pydantic import BaseModel

from groundstation.doctor import Finding


class Job(BaseModel):
    action: Literal["add", "verify", "fetch", "doctor"]
    subject: str = ""
    """A source to add, or a model's name."""
    token: str = ""
    """To sign in with first."""


class Update(BaseModel):
    """One a line. The last has a result, an error or findings."""

    doing: str = ""
    done: int = 0
    total: int = 0
    result: str = ""
    error: str = ""
    gated_page: str = ""
    findings: list[Finding] = []
