"""Splats to and from other tools' files: the stage that takes the place of training, and writing a copy."""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, JsonValue

from roomreel.core.errors import RoomreelError
from roomreel.core.files import bytes_hash, content_hash
from roomreel.core.progress import Progress
from roomreel.core.project import Project, require_free
from roomreel.scene.model import Scene, SceneFiles
from roomreel.scene.origins import read_dataparser, read_origins, trainer_frames
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel.splats.formats.choice import check_writable, read_splats, write_splats
from roomreel.splats.formats.ply import write_ply
from roomreel.splats.formats.spz import SpzVersion
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.moving import move
from roomreel.splats.placing import OWN_FRAME, Y_DOWN_FROM_WORLD, best_placement, possible_frames

IMPORT_STAGE = "import splats"
"""Training is the stage "splat". With two names, each sees the other's file as the user's, and keeps it."""


class SplatFileSummary(BaseModel):
    file: str
    splats: int
    degree: int


class ImportSummary(SplatFileSummary):
    source: str
    """The name of the file that they came from."""
    frame: str
    """The frame that it was in."""


def import_splats(source: Path, root: Path, transform: Path | None, as_is: bool, progress: Progress) -> ImportSummary:
    """Make the project's splats from `source`, and the project too if there is none."""
    if transform and as_is:
        raise RoomreelError("A transform moves the splats, and --as-is leaves them where they are. Give only one.")
    trained_from_data = read_dataparser(transform) if transform else None
    if transform and not Project(root).sparse.exists():
        raise RoomreelError(f"{root} has no scene for {transform} to move the splats into. Reconstruct it first.")
    gaussians, project = read_splats(source, progress), Project.create(root)

    def work(_: str) -> ImportSummary:
        frame = OWN_FRAME
        if project.sparse.exists() and not as_is:
            views = Scene.from_project(project).views
            origins = read_origins(SceneFiles(project.scene).origins) | trainer_frames(source, views)
            frames = possible_frames(origins, trained_from_data)
            best = best_placement(gaussians, frames, views, CpuRasteriser(), progress)
            if not best.fits:
                raise RoomreelError(
                    f"{source} does not look like the photos of {root} in any frame that is known here. Reconstruct "
                    "from the COLMAP or nerfstudio folder that it was trained on, or keep the trainer's cameras.json "
                    "beside it. For nerfstudio's splats, add --transform dataparser_transforms.json. "
                    "'roomreel splat --import FILE --as-is' skips this check."
                )
            progress.note(f"{source.name} is in the frame of {best.frame}: {best.psnr:.0f} dB on small photos")
            frame = best.frame
            move(gaussians.rows, best.world_from_file)
        progress.update("Writing the splats")
        write_ply(project.splats, gaussians)
        file = project.relative(project.splats)
        return ImportSummary(file=file, splats=len(gaussians), degree=gaussians.degree, source=source.name, frame=frame)

    settings: dict[str, JsonValue] = {
        "splats": bytes_hash(gaussians.rows.data),
        "transform": content_hash(transform) if transform else None,
        "as_is": as_is,
    }
    with project.exclusive():
        summary = project.run_stage(
            IMPORT_STAGE,
            work,
            ImportSummary,
            settings=settings,
            inputs=[project.sparse],
            outputs=[project.splats],
            progress=progress,
        )
        project.forget("splat")
    return summary


def imported(project: Project) -> ImportSummary | None:
    """What was imported, if the project's splats were."""
    return project.last_summary(IMPORT_STAGE, ImportSummary) if project.splats.exists() else None


def current_splats(project: Project) -> Path:
    """The project's splats, unless it has none or they were made for an earlier scene."""
    return project.require_current(project.splats, "splat --import FILE" if imported(project) else "splat")


def convert(
    source: Path,
    output: Path,
    spz_version: SpzVersion | None,
    progress: Progress,
    *,
    y_down: bool = False,
    change: Callable[[Gaussians], Gaussians] = lambda gaussians: gaussians,
) -> SplatFileSummary:
    """`change` gets the splats in the frame of `source`."""
    require_free(output)
    check_writable(output, spz_version)
    if output.resolve() == source.resolve():
        raise RoomreelError(f"{output} is the file to be read. Write somewhere else.")
    gaussians = change(read_splats(source, progress))
    if y_down:
        move(gaussians.rows, Y_DOWN_FROM_WORLD)
    progress.update("Writing the splats")
    write_splats(output, gaussians, spz_version)
    degree = 0 if output.suffix.lower() == ".splat" else gaussians.degree
    if degree < gaussians.degree:
        progress.note("A .splat file has no view-dependent colour. An .spz or a .ply keeps it")
    return SplatFileSummary(file=str(output.absolute()), splats=len(gaussians), degree=degree)
