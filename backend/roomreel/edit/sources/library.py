"""Gives each shot of a timeline its source."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from roomreel.core.arrays import Size
from roomreel.core.errors import RoomreelError
from roomreel.edit.material import Material
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.sources.footage import FootageSource
from roomreel.edit.sources.generated import BetweenSource, BridgeSource
from roomreel.edit.sources.photo import PhotoSource
from roomreel.edit.sources.source import Source
from roomreel.edit.sources.splats import SplatSource
from roomreel.edit.timeline import Shot, Timeline
from roomreel.splats.device import Device
from roomreel.splats.exchange import current_splats
from roomreel.splats.frames import open_studio


@contextmanager
def open_sources(
    material: Material, timeline: Timeline, size: Size, device: Device, handle: int = 0
) -> Iterator[dict[str, Source]]:
    """By shot id, for each shot's frames and `handle` more at both ends."""
    project, veils, along = material.project, Veils(material), dict[str, set[int]]()
    for shot in timeline.shots:
        frames = {shot.held(frame) for frame in range(shot.start - handle, shot.end + handle)}
        _check(material, veils, shot, frames, timeline.fps)
        if shot.kind == "reconstructed":
            along.setdefault(str(shot.path), set()).update(frames)

    def source(shot: Shot) -> Source:
        match shot.kind:
            case "reconstructed":
                return paths[str(shot.path)]
            case "photo":
                return PhotoSource(material, veils, shot, size, timeline.fps)
            case "footage":
                return FootageSource(material, veils, shot, size, timeline.fps)
        return BridgeSource(material, shot, size) if shot.path else BetweenSource(material, veils, shot, size, device)

    with ExitStack() as stack:
        paths = {}
        if along:
            studio = stack.enter_context(open_studio(current_splats(project), device, material.progress))
            paths = {name: SplatSource(material, veils, studio, name, frames, size) for name, frames in along.items()}
        sources = {shot.id: source(shot) for shot in timeline.shots}
        for one in sources.values():
            stack.callback(one.rest)
        yield sources
        for reel in filter(None, (path.reel for path in paths.values())):
            reel.complete(material.progress)  # Frames that were deleted since a film that is still up to date.


def _check(material: Material, veils: Veils, shot: Shot, frames: set[int], fps: float) -> None:
    """`tour.json` may have been edited by hand, which must not be a way round `privacy.json`."""
    file, allowed = material.project.timeline, True
    names = [material.picture(name, file).name for name in shot.photos]
    if shot.kind == "reconstructed":
        flags = material.allowed_along(str(shot.path))
        if min(frames) < 0 or max(frames) >= len(flags):
            raise RoomreelError(
                f"{file} plays past the {len(flags)} frames of '{shot.path}'. Mend the shot '{shot.id}'."
            )
        allowed = bool(flags[list(frames)].all())
    elif shot.kind == "footage":
        flags = material.allowed_in(material.clip(str(shot.clip), file), fps)
        allowed = bool(flags.take(list(frames), mode="clip").all())
    elif shot.path:
        allowed = not any(map(veils.touches, names))
    if not allowed or material.left_out.intersection(names):
        raise RoomreelError(
            f"{file}: the shot '{shot.id}' shows what privacy.json hides. Delete that shot, or the file."
        )
