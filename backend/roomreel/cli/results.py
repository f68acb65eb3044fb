"""Puts a job's result into words."""

from itertools import groupby
from pathlib import Path

from pydantic import BaseModel

from roomreel.edit.stage import FilmSummary
from roomreel.edit.timeline import Timeline
from roomreel.paths.evaluation import Evaluation
from roomreel.paths.stage import PathSummary
from roomreel.pipeline import RenderSummary
from roomreel.scene.model import SceneFiles
from roomreel.scene.stage import SceneSummary
from roomreel.splats.stage import SplatSummary


def describe(result: BaseModel, project: Path) -> str:
    match result:
        case FilmSummary():
            return f"Your film is {project / result.film} ({result.seconds:.0f} s)."
        case SceneSummary():
            return f"Placed {result.placed} of {result.photos} photos. See {SceneFiles(project / 'scene').report}."
        case SplatSummary(holdout=held):
            scores = f" Held out: {held.psnr:.2f} dB, SSIM {held.ssim:.3f}." if held else ""
            return f"Trained {result.splats} splats in {result.steps} steps into {project / result.file}.{scores}"
        case PathSummary():
            return f"Wrote {result.frames} poses ({result.seconds:.1f} s) to {project / result.file}."
        case RenderSummary():
            return f"Rendered {result.rendered} frames and reused {result.reused} in {project / result.folder}."
        case Timeline():
            return f"{project / 'tour.json'} has {len(result.shots)} shot(s) and {result.frames} frames."
        case Evaluation():
            return _table(result)
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in result)


def _table(result: Evaluation) -> str:
    """A block for each spacing, with a column for each method."""
    lines = []
    for every, group in groupby(result.rows, key=lambda row: row.every):
        rows = list(group)
        lines.append(f"{f'Every {every}th known':18}" + "".join(f"{row.method:>15}" for row in rows))
        lines += [f"  {name:16}" + "".join(f"{row.metrics[name]:15.4f}" for row in rows) for name in rows[0].metrics]
    gain = f"The diffuser's mean squared error is {result.mse_reduction:.1f}% below Catmull-Rom's."
    return "\n".join([*lines, gain, f"Wrote {', '.join(result.files)}."])
