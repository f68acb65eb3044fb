"""The stage from a project's scene and photos to `splats/scene.ply`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from pydantic import BaseModel

from roomreel.core.arrays import Pixels
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.files import write_document
from roomreel.core.images import write_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.scene.model import Scene, SceneFiles
from roomreel.splats.device import Device, choose_rasteriser
from roomreel.splats.exposure import Meter, exposure_file
from roomreel.splats.floaters import Route
from roomreel.splats.formats.ply import write_ply
from roomreel.splats.holdout import Scores, held_out, score
from roomreel.splats.schedule import Effort
from roomreel.splats.start import without_views
from roomreel.splats.train import Trainer


class SplatSummary(BaseModel):
    file: str
    splats: int
    steps: int
    seconds: float
    """Time spent in training steps, without loading or compiling."""
    device: str
    psnr: float | None = None
    """Over the photos that were trained on, if training saw them all at the last size."""
    holdout: Scores | None


def train_splats(
    project: Project,
    effort: Effort,
    holdout: int | None,
    device: Device,
    progress: Progress,
    route: Callable[[], Route | None] = lambda: None,
) -> SplatSummary:
    """`route` gives the way that the film's camera will go, and is called only if there is training."""
    scene = Scene.from_project(project)
    files, held = SceneFiles(project.scene), held_out(scene.views, holdout)
    if len(held) == len(scene.views) or len(scene.points) < 4:
        raise RoomreelError(f"{project.sparse} has too few photos or points to train on. Reconstruct from more photos.")
    checkpoint, held_folder = project.cache / "splats.safetensors", project.splats.with_name("holdout")
    preview = project.splats.with_name("preview.jpg")

    def work(key: str) -> SplatSummary:
        rasteriser = choose_rasteriser(device, progress)
        if held:  # The route too was planned with the help of the held-out photos.
            trainer = Trainer(without_views(scene, held, progress), effort, rasteriser, None, progress)
        else:
            trainer = Trainer(scene, effort, rasteriser, route(), progress)
        progress.note(f"Training shows how it is doing in {preview}")
        state = trainer.run(checkpoint, key, partial(write_image, preview))
        splats, exposure = trainer.result(state)
        rows, meter = rasteriser.upload(splats.rows), Meter(exposure)

        def draw(camera: Camera) -> Pixels:
            return rasteriser.picture(rows, camera, meter.tone(camera))

        scores = score(draw, held, effort, held_folder) if held else None
        write_document(exposure_file(project.splats), exposure)
        write_ply(project.splats, splats)
        checkpoint.unlink(missing_ok=True)
        return SplatSummary(
            file=project.relative(project.splats),
            splats=len(rows),
            steps=state.step,
            seconds=round(state.seconds, 2),
            device=rasteriser.name,
            psnr=state.psnr and round(state.psnr, 2),
            holdout=scores,
        )

    return project.run_stage(
        "splat",
        work,
        SplatSummary,
        settings={**asdict(effort), "holdout": holdout},
        inputs=[path for path in (project.sparse, project.photos, files.dense, files.masks) if path.exists()],
        outputs=[project.splats, exposure_file(project.splats), *([held_folder] if held else [])],
        progress=progress,
    )
