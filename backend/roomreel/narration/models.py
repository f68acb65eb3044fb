"""The narration's models, each loaded only when it is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from roomreel.core.errors import RoomreelError
from roomreel.core.models import ModelUnavailable, named_model
from roomreel.splats.device import Device

if TYPE_CHECKING:
    from roomreel.narration.likeness import Likeness
    from roomreel.narration.witness import Witness
    from roomreel.narration.writer import Writer

Role = Literal["room", "vision", "writer"]
_ROOM_MODEL = "ROOMREEL_ROOM_MODEL", "google/siglip2-base-patch16-224"


@dataclass(frozen=True)
class Models:
    """Modules that import torch are imported late, so that a stage which is up to date costs nothing."""

    device: Device = "auto"
    vision: str | None = None
    """An id or a folder that the user named."""
    writer: str | None = None

    def setting(self, role: Role) -> str:
        """What the user has asked for, which is cheaper to find than the default for the device."""
        asked = {"room": None, "vision": self.vision, "writer": self.writer}[role]
        return asked or named_model(f"ROOMREEL_{role.upper()}_MODEL", "default")

    def identity(self, *roles: Role) -> list[str]:
        """What their answers depend on."""
        from roomreel.core.hardware import torch_device

        return [torch_device(self.device).type, *map(self.setting, roles)]

    def unload(self) -> None:
        """Free their memory."""
        for name in ("likeness", "witness", "author"):
            vars(self).pop(name, None)

    @cached_property
    def likeness(self) -> "Likeness":
        from roomreel.narration.likeness import Likeness

        return Likeness(named_model(*_ROOM_MODEL), self.device)

    @cached_property
    def witness(self) -> "Witness":
        from roomreel.narration.loading import load_vlm
        from roomreel.narration.witness import Witness

        return Witness(*self._load("vision", self.vision, load_vlm))

    @cached_property
    def author(self) -> "Writer":
        from roomreel.narration.loading import load_writer
        from roomreel.narration.writer import Writer

        return Writer(*self._load("writer", self.writer, load_writer))

    def _load(
        self, role: Literal["vision", "writer"], asked: str | None, load: Callable[[str, Device], tuple[object, object]]
    ) -> tuple[object, object]:
        from roomreel.narration.loading import chosen

        try:
            return load(asked or chosen(role, self.device), self.device)
        except ModelUnavailable as reason:
            if asked:
                raise RoomreelError(f"{reason}. Check the name and the connection, or name a folder.") from reason
            raise
