"""Puts a job's result into words."""

from pathlib import Path

from pydantic import BaseModel

from roomreel.edit.stage import FilmSummary
from roomreel.edit.timeline import Timeline
from roomreel.paths.stage import PathSummary
from roomreel.pipeline import RenderSummary
from roomreel.scene.stage import SceneSummary
from roomreel.splats.stage import SplatSummary


def describe(result: BaseModel, project: Path) -> str:
    match result:
        case FilmSummary():
            return f"Your film is {project / result.film} ({result.seconds:.0f} s)."
        case SceneSummary():
            return f"Placed {result.placed} of {result.photos} photos, with {result.points} points, in {project}."
        case SplatSummary(holdout=held):
            scores = f" Held out: {held.psnr:.2f} dB, SSIM {held.ssim:.3f}." if held else ""
            return f"Trained {result.splats} splats in {result.steps} steps into {project / result.file}.{scores}"
        case PathSummary():
            return f"Wrote {result.frames} poses ({result.seconds:.1f} s) to {project / result.file}."
        case RenderSummary():
            return f"Rendered {result.rendered} frames and reused {result.reused} in {project / result.folder}."
        case Timeline():
            return f"{project / 'tour.json'} has {len(result.shots)} shot(s) and {result.frames} frames."
    raise TypeError(f"No words for {type(result).__name__}")
