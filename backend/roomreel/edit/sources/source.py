"""What the encoder asks of any shot."""

from abc import ABC, abstractmethod

from roomreel.core.arrays import Pixels


class Source(ABC):
    """A shot's frames at one size, with everything private hidden. Nothing is loaded until a picture is asked for."""

    @abstractmethod
    def version(self, frame: int) -> str:
        """Changes whenever the picture does."""

    @abstractmethod
    def picture(self, frame: int) -> Pixels: ...

    def rest(self) -> None:  # noqa: B027
        """Free what was loaded."""
