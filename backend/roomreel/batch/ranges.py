"""One render, split by frame range among a cluster's machines."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from roomreel.batch.cluster import Cluster, require_shared
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.files import remove
from roomreel.core.jobs import checked
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project
from roomreel.pipeline.frames import RenderSummary, wanted_frames
from roomreel.splats.device import Device
from roomreel.splats.exchange import current_splats
from roomreel.splats.frames import Pass, open_studio

_RANGE = 120
"""Frames: some seconds of work, beside one for loading the splats."""


def render_ranges(
    cluster: Cluster,
    project: Project,
    name: str,
    cameras: Sequence[Camera],
    frames: tuple[int, int | None] | None,
    passes: Collection[Pass],
    device: Device,
    progress: Progress,
) -> RenderSummary:
    """Each range is rendered into the cache, and only this process touches `shots/NAME/` and its index."""
    wanted = wanted_frames(project, name, len(cameras), frames)
    shot, scratch = project.shot(name), project.cache / "ranges"
    with project.exclusive(), open_studio(splats := current_splats(project), device, progress) as studio:
        colour, others = studio.folders(shot, cameras, wanted)
        folders = [colour, *(others[one] for one in passes)]
        missing = sorted(set[int]().union(*(folder.missing for folder in folders)))
        ranges = {missing[at]: missing[at : at + _RANGE] for at in range(0, len(missing), _RANGE)}
        render = partial(_render, project.root, splats, list(passes), device)
        work = {
            first: (partial(render, scratch / str(first), [cameras[frame] for frame in numbers]), device)
            for first, numbers in ranges.items()
        }
        for first, failure in cluster.run("Rendering frames", work, progress):
            if failure:
                raise RoomreelError(f"Frames {first} to {ranges[first][-1]}: {failure}")
            for folder in folders:
                for place, frame in enumerate(ranges[first]):
                    if frame in folder.missing:
                        folder.write(frame, (scratch / str(first) / folder.file(place).relative_to(shot)).read_bytes())
                folder.save_index()
            remove(scratch / str(first))
        remove(scratch)
    files, count = [colour.file(frame).name for frame in wanted], len(missing)
    return RenderSummary(folder=project.relative(shot), files=files, rendered=count, reused=len(wanted) - count)


def _render(root: Path, splats: Path, passes: list[Pass], device: Device, folder: Path, cameras: list[Camera]) -> None:
    @checked
    def work() -> None:
        with open_studio(splats, device, SILENT) as studio:
            studio.reel(folder, cameras, range(len(cameras)), passes).complete(SILENT)

    require_shared(root)
    work()
