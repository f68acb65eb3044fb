"""Puts a job's result into words."""

from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from roomreel.cli.batches import describe_batch
from roomreel.cli.narrators import describe_scores, describe_training

if TYPE_CHECKING:
    from roomreel.capture.gather import AlbumSummary
    from roomreel.doctor import Checkup
    from roomreel.edit.delivery.export import Delivery
    from roomreel.edit.delivery.film import FilmSummary
    from roomreel.edit.timeline import Timeline
    from roomreel.inbetween.bridges import Bridges
    from roomreel.inbetween.stage import InbetweenSummary
    from roomreel.narration.stage import NarrationSummary
    from roomreel.paths.evaluation import Evaluation
    from roomreel.paths.stage import PathSummary
    from roomreel.pipeline import InbetweenEvaluation, RenderSummary
    from roomreel.scene.stage import SceneSummary
    from roomreel.splats.exchange import SplatFileSummary
    from roomreel.splats.stage import SplatSummary


def describe(result: BaseModel, project: Path) -> str:
    if words := next((_WORDS[kind.__name__] for kind in type(result).__mro__ if kind.__name__ in _WORDS), None):
        return words(result, project)
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in result)


def _film(result: "FilmSummary", project: Path) -> str:
    hint = f" To change its shots, edit {project / 'storyboard.json'} and run this again."
    return f"Your film is {project / result.film} ({result.seconds:.0f} s).{hint}"


def _delivery(result: "Delivery", _: Path) -> str:
    files = [*(film.file for film in result.films), *result.captions, result.timeline, result.originals]
    return "\n".join([f"Wrote to {result.folder}:", *(f"  {file}" for file in files if file)])


def _album(result: "AlbumSummary", _: Path) -> str:
    return f"Took in {result.photos} photo(s) and {result.clips} clip(s)."


def _scene(result: "SceneSummary", project: Path) -> str:
    from roomreel.scene.model import SceneFiles

    return f"Placed {result.placed} of {result.photos} photos. See {SceneFiles(project / 'scene').report}."


def _splats(result: "SplatSummary", project: Path) -> str:
    scores = f" Held out: {held.psnr:.2f} dB, SSIM {held.ssim:.3f}." if (held := result.holdout) else ""
    return f"Trained {result.splats} splats in {result.steps} steps into {project / result.file}.{scores}"


def _splat_file(result: "SplatFileSummary", project: Path) -> str:
    return f"Wrote {result.splats} splats of SH degree {result.degree} to {project / result.file}."


def _path(result: "PathSummary", project: Path) -> str:
    return f"Wrote {result.frames} poses ({result.seconds:.1f} s) to {project / result.file}."


def _frames(result: "RenderSummary", project: Path) -> str:
    return f"Rendered {result.rendered} frames and reused {result.reused} in {project / result.folder}."


def _timeline(result: "Timeline", project: Path) -> str:
    length = f"{len(result.shots)} shot(s), {result.frames / result.fps:.1f} s"
    return f"{project / 'tour.json'} has {length}. Change them in {project / 'storyboard.json'}."


def _inbetweens(result: "InbetweenSummary", _: Path) -> str:
    joined = f"{sum(not gap.refused for gap in result.gaps)} of {len(result.gaps)} gap(s) joined"
    return f"Wrote {result.frames} frames to {result.folder}, and {result.clip} ({joined})."


def _bridges(result: "Bridges", _: Path) -> str:
    return f"Bridged {len(result.bridges)} of {len(result.bridges) + len(result.refused)} cut(s)."


def _narration(result: "NarrationSummary", project: Path) -> str:
    return f"Wrote {result.cues} cue(s) of {result.words} words in all to {project / result.folder}."


def _checkup(result: "Checkup", _: Path) -> str:
    gpu, absent = result.gpu, "not found"
    rows = {
        "Roomreel": f"{result.roomreel}, on Python {result.python} and {result.system}",
        "CPU": f"{result.processor}, {result.threads} thread(s), {result.simd}",
        "Memory": f"{result.memory_gb} GB, of which {result.free_memory_gb} GB is free",
        "Encoders": ", ".join(name if found else f"{name} ({absent})" for name, found in result.encoders.items()),
        "Cached models": f"\n{'':15}".join(f"{name} ({size} GB)" for name, size in result.models.items()) or "none",
        "NVIDIA GPU": f"{'; '.join(gpu.cards)}, driver {gpu.driver}" if gpu.cards else absent,
        "torch": f"{gpu.torch}, built {f'for CUDA {gpu.torch_cuda}' if gpu.torch_cuda else 'without CUDA'}",
        "gsplat": gpu.gsplat or absent,
        "nvcc": gpu.nvcc or absent,
        "C++ compiler": gpu.compiler or absent,
        "Splats use": f"the CPU: {gpu.obstacle}" if gpu.obstacle else "the GPU",
        "Next step": result.next_step or "none",
    }
    return "\n".join(f"{name:15}{value}" for name, value in rows.items())


def _inbetween_tables(result: "InbetweenEvaluation", _: Path) -> str:
    lines = []
    if scored := result.fidelity:
        lines.append(f"{sum(move.joined for move in scored.moves)} of {len(scored.moves)} moves joined")
        lines.append(f"{'':24}{'PSNR':>8}{'Gain':>8}{'SSIM':>8}{'Sharpness':>11}{'Gain where joined':>19}")
        for name, mean in scored.means.items():
            row = f"{name:24}{mean.psnr:8.2f}{scored.gain(name):+8.2f}{mean.ssim:8.3f}{mean.sharpness:11.0%}"
            lines.append(row + (f"{part.gain(name):+19.2f}" if (part := scored.joined_only()) else ""))
    for name, test in result.downstream.items():
        trials, splatted = test.trials, sum(trial.psnr is not None for trial in test.trials)
        joined, gaps = sum(trial.gaps_joined for trial in trials), sum(len(trial.photos) - 1 for trial in trials)
        lines.append(f"{len(trials)} sets of photos, {joined} of {gaps} gaps joined, {splatted} sets with splats")
        lines.append(f"{'':24}{'Photos':>8}{name:>8}")
        for label, pair, form in (
            ("Registered by COLMAP", test.registered(), "8.0%"),
            ("Splats' PSNR", test.mean("psnr"), "8.2f"),
            ("Splats' SSIM", test.mean("ssim"), "8.3f"),
        ):
            lines += [f"{label:24}{pair.photos:{form}}{pair.generated:{form}}"] if pair else []
    return "\n".join(lines)


def _table(result: "Evaluation", _: Path) -> str:
    """A block for each spacing, with a column for each method."""
    lines = []
    for every, group in groupby(result.rows, key=lambda row: row.every):
        rows = list(group)
        lines.append(f"{f'Every {every}th known':18}" + "".join(f"{row.method:>15}" for row in rows))
        lines += [f"  {name:16}" + "".join(f"{row.metrics[name]:15.4f}" for row in rows) for name in rows[0].metrics]
    gain = f"The diffuser's mean squared error is {result.mse_reduction:.1f}% below Catmull-Rom's."
    return "\n".join([*lines, gain, f"Wrote {', '.join(result.files)}."])


_WORDS: dict[str, Callable[[Any, Path], str]] = {
    **{"FilmSummary": _film, "Delivery": _delivery, "Timeline": _timeline, "NarrationSummary": _narration},
    **{"AlbumSummary": _album, "SceneSummary": _scene, "SplatSummary": _splats, "SplatFileSummary": _splat_file},
    **{"PathSummary": _path, "RenderSummary": _frames, "Evaluation": _table, "Checkup": _checkup},
    **{"InbetweenSummary": _inbetweens, "Bridges": _bridges, "InbetweenEvaluation": _inbetween_tables},
    **{"BatchSummary": describe_batch, "NarratorTraining": describe_training, "NarrationEvaluation": describe_scores},
}
"""By the name of the result's class, since importing the classes would load every stage for every command."""
