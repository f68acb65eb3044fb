"""Every film and file that a client is sent."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from roomreel.core.arrays import Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import value_hash
from roomreel.core.project import Project, is_owned
from roomreel.edit.delivery.cut import Cut
from roomreel.edit.delivery.originals import deliver_originals
from roomreel.edit.delivery.otio import TIMELINE, plan_otio
from roomreel.edit.delivery.shelf import Shelf
from roomreel.edit.delivery.video import FORMATS, Codec
from roomreel.edit.graphics.brand import Brand, brand_file
from roomreel.edit.material import Material
from roomreel.edit.sources.library import open_sources
from roomreel.edit.timeline import Timeline
from roomreel.narration.texts import srt
from roomreel.splats.device import Device

Shape = Literal["16:9", "9:16", "1:1"]
CutName = Literal["branded", "unbranded"]


class Delivered(BaseModel):
    file: str
    shape: Shape
    branded: bool
    size: Size
    frames: int


class Delivery(BaseModel):
    folder: str
    films: list[Delivered] = []
    captions: list[str] = []
    timeline: str | None = None
    originals: str | None = None
    """All four are within `folder`."""
    outdated: list[str] = []
    """The other films there that may be of an earlier edit."""


def size_of(shape: Shape, short_side: int) -> Size:
    across, down = map(int, shape.split(":"))
    width, height = (2 * round(short_side * side / min(across, down) / 2) for side in (across, down))
    return width, height


def delivery_folder(project: Project, output: Path | None) -> Path:
    own = project.root / "delivery"
    if output is None or output.resolve().is_relative_to(own.resolve()):
        return project.folder(output.absolute() if output else own)
    if output.is_file() or is_owned(output):
        raise RoomreelError(f"{output} is a file, or in the place of a project's own files. Name another folder.")
    return output.absolute()


def chosen_cuts(project: Project, cuts: list[CutName] | None) -> list[CutName]:
    kit = Brand.from_project(project)
    if cuts and "branded" in cuts and not kit:
        raise RoomreelError(
            f"A branded cut needs {brand_file(project)}. Add one with 'roomreel edit PROJECT --brand FILE'."
        )
    return list(dict.fromkeys(cuts or (["branded", "unbranded"] if kit else ["unbranded"])))


def export(
    material: Material,
    timeline: Timeline,
    folder: Path,
    sizes: dict[Shape, Size],
    cuts: list[CutName],
    codec: Codec,
    *,
    otio: bool,
    device: Device,
) -> Delivery:
    shelf, made = Shelf(folder, material), Delivery(folder=str(folder))
    shelf.require_unshared()
    for shape, size in sizes.items() if cuts else ():
        with open_sources(material, timeline, size, device) as sources:
            for name in cuts:
                cut = Cut(material, timeline, size, branded=name == "branded")
                file = f"tour-{shape.replace(':', 'x')}-{name}{FORMATS[codec].suffix}"
                shelf.provide(file, *cut.plan(sources, codec))
                made.films.append(
                    Delivered(file=file, shape=shape, branded=name == "branded", size=size, frames=cut.frames)
                )
                if (file := f"tour-{name}.srt") not in made.captions and deliver_captions(cut, shelf, file):
                    made.captions.append(file)
    if otio:
        own, cut = shelf.folder_name("timeline"), Cut(material, timeline, next(iter(sizes.values())), branded=False)
        with open_sources(material, timeline, cut.size, device, timeline.handle) as sources:
            shelf.provide(own, *plan_otio(cut, sources, folder / own, FORMATS[codec], material.progress))
        made.timeline = f"{own}/{TIMELINE}"
    made.originals = deliver_originals(material, timeline, shelf, "originals", of_all=True)
    if made.films:
        made.outdated = shelf.left_behind([film.file for film in made.films], _edit_version(material, timeline))
    for file in made.outdated:
        material.progress.note(outdated_note(file))
    return made


def outdated_note(name: str) -> str:
    return f"{name} may be of an earlier edit. Export it again, or delete it"


def _edit_version(material: Material, timeline: Timeline) -> str:
    """Of what the films of every shape have in common."""
    cut = Cut(material, timeline, (16, 16), branded=True)
    return value_hash([timeline.model_dump(mode="json"), cut.scheduler.version, cut.soundtrack.version, cut.tags])


def deliver_captions(cut: Cut, shelf: Shelf, name: str) -> bool:
    if not cut.cues:
        shelf.withdraw(name)
        return False
    with shelf.put(name) as draft:
        draft.write_text(srt(cut.cues), encoding="utf-8")
    return True
