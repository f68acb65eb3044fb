"""The default steps and batch of KFC-W's training, and its result. None needs torch."""

from pydantic import BaseModel

STEPS, BATCH = 2000, 8


class InbetweenTrainingSummary(BaseModel):
    file: str
    steps: int
    pictures: int
    parameters: int
    """Those that were trained."""
    loss: float
    """The mean over the last steps."""
