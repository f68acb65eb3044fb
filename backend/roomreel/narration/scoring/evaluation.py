"""Scores each method's summaries, and with its camera paths gives the spatio-linguistic score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roomreel.core.errors import RoomreelError
from roomreel.core.poses import pose_gaps
from roomreel.core.progress import Progress
from roomreel.narration.scoring.entries import Entry, read_entries
from roomreel.narration.scoring.judge import compare, load_judge
from roomreel.narration.scoring.overlap import overlap_scores
from roomreel.narration.scoring.scores import NarrationEvaluation, bradley_terry, spatio_linguistic_score
from roomreel.paths.diffuser.walks import Walk
from roomreel.paths.metrics import frame_metrics
from roomreel.paths.pose_text import read_poses
from roomreel.splats.device import Device

_SLACK = 0.05
"""Seconds by which a path may fall short of the true one, as its frames come at other times."""


def evaluate(
    references: Path, methods: Sequence[Path], judge: str | None, seed: int, once: bool, device: Device,
    progress: Progress,
) -> NarrationEvaluation:  # fmt: skip
    if len({method.resolve() for method in methods}) < len(methods):
        raise RoomreelError("A method is named twice. Name each once.")
    if judge and len(methods) < 2:
        raise RoomreelError("A judge compares methods. Name at least two, or leave --judge out.")
    truth = read_entries(references)
    if blank := [home for home, entry in truth.items() if not any(map(str.isalnum, entry.text))]:
        raise RoomreelError(f"The reference {references / blank[0]} has no words. Write it, or take it out.")
    wanted = [entry.text for entry in truth.values()]
    entries = {str(method): _matching(method, truth) for method in methods}
    texts = [[entry.text for entry in found] for found in entries.values()]
    result = NarrationEvaluation(homes=len(truth), methods={})
    for (name, found), written in progress.track("Scoring", zip(entries.items(), texts, strict=True), len(texts)):
        result.methods[name] = overlap_scores(written, wanted) | _path_scores(name, found, list(truth.values()))
    if judge:
        progress.update("Loading the judge")
        verdicts = compare(load_judge(judge, device), wanted, texts, seed, once, progress)
        result.judgements = round(verdicts.wins.sum())
        result.first_share = 100 * float(np.mean(verdicts.firsts)) if verdicts.firsts else None
        for scores, strength in zip(result.methods.values(), bradley_terry(verdicts.wins).tolist(), strict=True):
            scores["bradley_terry"] = strength
            if "recall_75cm" in scores:
                scores["sls"] = spatio_linguistic_score(scores["recall_75cm"], scores["rotation_score"], strength)
    return result


def _matching(method: Path, truth: dict[str, Entry]) -> list[Entry]:
    found = read_entries(method)
    if len(truth) == len(found) == 1 and "" in (*truth, *found):
        return list(found.values())
    if missing := [home for home in truth if home not in found]:
        advice = "Give every method a text for each reference, under the same name."
        raise RoomreelError(f"{method} has no text for the home '{missing[0]}'. {advice}")
    return [found[home] for home in truth]


def _path_scores(method: str, found: list[Entry], truth: list[Entry]) -> dict[str, float]:
    """Pooled over the true poses of all homes that have them."""
    pairs = [(ours.poses, true.poses) for ours, true in zip(found, truth, strict=True) if true.poses]
    if not any(ours for ours, _ in pairs):
        return {}
    gaps = []
    for ours, true in pairs:
        if not ours:
            raise RoomreelError(f"{method} has camera paths, but no {true.name}. Give one for each true path.")
        walk, (times, poses) = Walk(*read_poses(ours)), read_poses(true)
        if walk.times[0] > times[0] + _SLACK or walk.times[-1] < times[-1] - _SLACK:
            raise RoomreelError(f"{ours} does not cover the times of {true}. Give both on the same clock.")
        gaps.append(pose_gaps(walk.at(times), poses))
    metrics = frame_metrics(*np.hstack(gaps))
    return {name: metrics[name] for name in ("recall_75cm", "rotation_score")}
