"""What a reconstruction tells its caller, and the page that it writes for the person who took the photos."""

import re
from pathlib import Path

from pydantic import BaseModel

from roomreel.capture.frames import LeftOut
from roomreel.scene.scale import CAMERA_HEIGHT, CEILING_HEIGHT, ScaleSource

_SCALES: dict[ScaleSource, str] = {
    "known distance": "the distance that you gave",
    "depth model": "a metric depth model",
    "camera and ceiling height": f"a camera taken to be at {CAMERA_HEIGHT} m and a ceiling at {CEILING_HEIGHT} m",
    "camera height": f"a camera taken to be {CAMERA_HEIGHT} m above the floor",
    "guess": "a guess, as no floor was found",
}


class Part(BaseModel):
    photos: int
    scale_from: ScaleSource


class SceneSummary(BaseModel):
    photos: int
    """Photos and video keyframes, those left out included."""
    placed: int
    points: int
    left_out: list[LeftOut]
    dense_points: int = 0
    masked: int = 0
    """Photos with a mask."""
    parts: list[Part] = []
    """Largest first. More than one means that some photos could not be joined to the rest."""
    advice: list[str] = []
    """Where to shoot more, numbered from 1 in the report's picture."""


def write_report(file: Path, picture: str, summary: SceneSummary, keyframes: int) -> None:
    lines = ["# Reconstruction", "", f"{summary.placed} of {summary.photos} photos were placed.", ""]
    if keyframes:
        lines += [
            f"{keyframes} of those photos are keyframes: a video gives a sharp frame each time it has moved on.",
            "",
        ]
    lines += [f"![The scene from above]({picture})", ""]
    if len(summary.parts) > 1:
        lines += [f"They form {len(summary.parts)} parts that could not be joined. Each becomes a shot of its own.", ""]
    for number, part in enumerate(summary.parts, 1):
        label = f"Part {number} has {part.photos} photos. Its" if len(summary.parts) > 1 else "The"
        lines += [f"{label} scale comes from {_SCALES[part.scale_from]}.", ""]
    if summary.masked:
        lines += [f"People or vehicles are masked in {summary.masked} photos.", ""]
    if summary.left_out:
        lines += ["## Left out", "", *(plain(f"{photo.name} {photo.reason}.", "-") for photo in summary.left_out), ""]
    if summary.advice:
        lines += [
            "## Where to shoot more",
            "",
            *(plain(text, f"{n}.") for n, text in enumerate(summary.advice, 1)),
            "",
        ]
    file.write_text("\n".join(lines), encoding="utf-8")


def plain(text: str, bullet: str) -> str:
    """A list item in which a file's name cannot turn into markup."""
    return bullet + " " + re.sub(r"([\\`*\[\]<>#&]|\b_|_\b)", r"\\\1", text)
