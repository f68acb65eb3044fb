"""`roomreel eval path`: reads walks, runs the trials, and writes the figures and plots."""

from pathlib import Path

import cv2

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.files import write_document
from roomreel.core.progress import Progress
from roomreel.core.project import MANIFEST, Project
from roomreel.paths.diffuser.walks import read_walks
from roomreel.paths.evaluation import FRAME_SECONDS, SPACINGS, CompareViews, Evaluation, run_trials, summarise
from roomreel.paths.planner import film_lens
from roomreel.scene.model import Scene
from roomreel.splats.device import Device
from roomreel.splats.exchange import current_splats
from roomreel.splats.holdout import ssim
from roomreel.splats.renderer import Renderer

_SIZE = 480, 270
_SAME = 60.0
"""dB. Identical pictures count as this, and not as infinity."""


def evaluate_paths(
    source: Path, output: Path, project: Path | None, weights: Path | None, device: Device, progress: Progress
) -> Evaluation:
    """The splats are those of `project`, or of `source` if that is a project which has them."""
    from roomreel.paths.plots import plot_trials  # matplotlib is slow to load.

    shortest = max(SPACINGS) * FRAME_SECONDS
    if not (walks := [walk for walk in read_walks(source, whole=True) if walk.seconds >= shortest]):
        raise RoomreelError(f"{source} holds no walk of {shortest:g} s or more. Name pose files or a folder of them.")
    if not project and (source / MANIFEST).exists() and Project.open(source).splats.exists():
        project = source
    compare = _view_comparison(Project.open(project), device, progress) if project else None
    trials = run_trials(walks, weights, progress)
    result = summarise(trials, compare, progress)
    result.files = [str(file) for file in (output / "metrics.json", *plot_trials(trials, output))]
    write_document(output / "metrics.json", result)
    return result


def _view_comparison(project: Project, device: Device, progress: Progress) -> CompareViews:
    draw = Renderer(current_splats(project), device, progress).picture
    lens = film_lens(Scene.from_project(project).views, _SIZE)

    def compare(pose: Floats, truth: Floats) -> tuple[float, float]:
        a, b = draw(Camera(pose, lens, _SIZE)), draw(Camera(truth, lens, _SIZE))
        return min(cv2.PSNR(a, b), _SAME), ssim(a, b)

    return compare
