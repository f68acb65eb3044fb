"""Which graphics a cut of the film has, and when."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from roomreel.core.arrays import Pixels, Size
from roomreel.core.files import content_hash, value_hash
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.graphics.brand import Brand, brand_file
from roomreel.edit.graphics.designs import LOOK, Designer
from roomreel.edit.story.board import Options
from roomreel.edit.timeline import Timeline

GraphicKind = Literal["title", "label", "logo", "opening", "contact"]
_TITLE, _OPENING, _CONTACT, _LAST_WORD, _FADE = 3.2, 3.4, 4.0, 4.0, 0.4
"""Seconds."""


@dataclass(eq=False)
class Graphic:
    id: str
    kind: GraphicKind
    start: int
    end: int
    fades: tuple[int, int]
    version: str
    draw: Callable[[], Image.Image]

    def opacity(self, frame: int) -> float:
        return max(min((frame - self.start + 1) / (self.fades[0] + 1), (self.end - frame) / (self.fades[1] + 1), 1), 0)

    def lay_on(self, pixels: Pixels, opacity: float) -> None:
        window, colour, through = self._cutout
        if colour.size:
            covered = cv2.add(cv2.multiply(pixels[window], through, scale=1 / 255), colour)
            pixels[window] = cv2.addWeighted(covered, opacity, pixels[window], 1 - opacity, 0)

    def rest(self) -> None:
        self.__dict__.pop("_cutout", None)

    @cached_property
    def _cutout(self) -> tuple[tuple[slice, slice], Pixels, Pixels]:
        image = self.draw()
        left, top, right, bottom = image.getbbox() or (0, 0, 0, 0)
        own = np.asarray(image.convert("RGBa"))[top:bottom, left:right]
        return np.s_[top:bottom, left:right], own[..., :3].copy(), 255 - own[..., 3:].repeat(3, axis=2)


def contact_seconds(brand: Brand | None) -> float:
    """What the contact card adds to a branded cut."""
    return _CONTACT if brand and (brand.name or brand.contact or brand.logo) else 0


class Scheduler:
    def __init__(
        self, project: Project, timeline: Timeline, size: Size, board: Options, progress: Progress, *, branded: bool
    ) -> None:
        self._timeline, self._kit, folder = timeline, Brand.from_project(project), brand_file(project).parent
        self.branded = bool(branded and self._kit)
        lines = {key: text for key in ("headline", "subline") if (text := getattr(board, key)) and self.may_say(text)}
        self.brand = (self._kit if self._kit and branded else Brand()).model_copy(update=lines)
        self.brand.check(folder)
        self._designer, self._fade = Designer(self.brand, folder, size, progress.note), self._frames(_FADE)
        files = [content_hash(folder / name) for name in (self.brand.logo, self.brand.font) if name]
        self.version = value_hash([self.brand.model_dump(), files, size, LOOK])
        self.address = board.originals_url if self.may_say(board.originals_url) else ""
        if board.originals_url and not self.address:
            progress.note("The unbranded cut has no QR code, since the address of the originals names you")

    def may_say(self, text: str) -> bool:
        return self.branded or not (self._kit and self._kit.is_named_in(text))

    def all(self) -> list[Graphic]:
        """From the lowest to the topmost."""
        brand = self._cards()
        clear = max((card.end for card in brand if card.kind == "opening"), default=0)
        return [*self._titles(clear), *brand, *self._labels()]

    def _labels(self) -> list[Graphic]:
        """Each is there on every frame that its shot has any part in."""
        timeline, made = self._timeline, list[Graphic]()
        for shot, at in zip(timeline.shots, timeline.starts, strict=True):
            if not shot.label:
                continue
            label = self.label(f"label-{shot.id}", shot.label, at, at + len(shot))
            if made and made[-1].end >= at and made[-1].version == label.version:
                made[-1].end = label.end
            else:
                made.append(label)
        start = max([timeline.frames - self._frames(_LAST_WORD), *(label.end for label in made)])
        if made and self.address and start < timeline.frames - 2 * self._fade:
            # A shot may be over before anyone has got a phone out.
            made.append(self.label("label-last", "This film has altered views", start, timeline.frames))
            made[-1].fades = self._fade, timeline.fade
        return made

    def label(self, name: str, text: str, start: int, end: int) -> Graphic:
        return self._graphic(name, "label", start, end, (0, 0), text, self.address)

    def _titles(self, clear: int) -> list[Graphic]:
        timeline, made = self._timeline, []
        for (shot, fade_in, fade_out), at in zip(timeline.fades(), timeline.starts, strict=True):
            start = max(at + fade_in + self._fade // 2, clear)
            end = min(start + self._frames(_TITLE), at + len(shot) - fade_out)
            if shot.title and self.may_say(shot.title) and end - start >= 4 * self._fade:
                made.append(self._graphic(f"title-{shot.id}", "title", start, end, (self._fade,) * 2, shot.title))
        return made

    def _cards(self) -> list[Graphic]:
        brand, end, made = self.brand, self._timeline.frames, []
        if brand.headline or brand.name or brand.subline:
            made.append(self._graphic("opening", "opening", 0, min(self._frames(_OPENING), end), (0, self._fade)))
        if brand.logo:
            made.append(self._graphic("logo", "logo", 0, end, (0, self._timeline.fade)))
        if contact_seconds(brand):
            made.append(self._graphic("contact", "contact", end, end + self._frames(_CONTACT), (self._fade, 0)))
        return made

    def _graphic(
        self, name: str, kind: GraphicKind, start: int, end: int, fades: tuple[int, int], *texts: str
    ) -> Graphic:
        draw = partial(getattr(self._designer, kind), *texts)
        return Graphic(name, kind, start, end, fades, value_hash([self.version, kind, texts]), draw)

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self._timeline.fps), 1)
