"""The stages from a home's rooms to the script, and from that to the voice and captions."""

from pydantic import BaseModel


class NarrationSummary(BaseModel):
    folder: str = "narration"
    cues: int = 0
    words: int = 0
    missing: list[str] = []
    """What could not be made, and why."""
