"""The stage from a project's scene and photos to `splats/scene.ply`."""

from dataclasses import asdict

from pydantic import BaseModel

from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.scene.model import Scene, SceneFiles
from roomreel.splats.device import Device, choose_rasteriser
from roomreel.splats.formats.ply import write_ply
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.holdout import Scores, held_out, score
from roomreel.splats.start import without_views
from roomreel.splats.train import Effort, Trainer


class SplatSummary(BaseModel):
    file: str
    splats: int
    steps: int
    seconds: float
    """Time spent in training steps, without loading or compiling."""
    device: str
    holdout: Scores | None


def train_splats(
    project: Project, effort: Effort, holdout: int | None, device: Device, progress: Progress
) -> SplatSummary:
    scene = Scene.from_project(project)
    files, held = SceneFiles(project.scene), held_out(scene.views, holdout)
    if len(held) == len(scene.views) or len(scene.points) < 4:
        raise RoomreelError(f"{project.sparse} has too few photos or points to train on. Reconstruct from more photos.")
    checkpoint, held_folder = project.cache / "splats.safetensors", project.splats.with_name("holdout")

    def work(key: str) -> SplatSummary:
        rasteriser = choose_rasteriser(device, progress)
        state = Trainer(without_views(scene, held, progress) if held else scene, effort, rasteriser).run(
            checkpoint, key, progress
        )
        rows = state.table[0]
        scores = score(rows, held, effort, rasteriser, held_folder) if held else None
        write_ply(project.splats, Gaussians(rasteriser.download(rows)))
        checkpoint.unlink(missing_ok=True)
        return SplatSummary(
            file=project.relative(project.splats),
            splats=len(rows),
            steps=state.step,
            seconds=round(state.seconds, 2),
            device=rasteriser.name,
            holdout=scores,
        )

    return project.run_stage(
        "splat",
        work,
        SplatSummary,
        settings={**asdict(effort), "holdout": holdout},
        inputs=[path for path in (project.sparse, project.photos, files.dense, files.masks) if path.exists()],
        outputs=[project.splats, *([held_folder] if held else [])],
        progress=progress,
    )
