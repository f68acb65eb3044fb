"""Why photos were left out, and where more should be taken."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from roomreel.capture.frames import Capture, Frame, LeftOut
from roomreel.capture.keyframes import SHARPNESS_SIZE, sharpness
from roomreel.core.arrays import Floats, Ints
from roomreel.core.images import fit_within, read_image
from roomreel.core.progress import Progress
from roomreel.scene.solution import Solution
from roomreel.scene.space import UNKNOWN
from roomreel.scene.survey import Survey

HOW_TO_SHOOT = (
    "Walk through the home and take a photo every half step, so that each shares two thirds with the one before. "
    "Step sideways as you turn."
)
_HEADINGS = 24
_MAX_UNSEEN = 4
_UNSEEN_APART = 2.5


@dataclass(frozen=True, eq=False)
class Advice:
    text: str
    view: int
    """The placed view to stand at."""
    heading: Floats | None = None
    """(2,) which way to look."""


def unplaced(frames: list[Frame], solution: Solution, folder: Path, progress: Progress) -> list[LeftOut]:
    def sharp(frame: Frame) -> float:
        pixels = read_image(folder / frame.name, fit_within(frame.size, SHARPNESS_SIZE))
        return sharpness(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)))

    missing = np.flatnonzero(solution.part < 0).tolist()
    usual = np.median([sharp(frame) for frame in frames[:: len(frames) // 8 + 1]]) if missing else 0
    left_out = []
    for index in missing:
        progress.update("Writing the report")
        if len(solution.xy[index]) < 100:
            reason = "shows too little detail"
        elif sharp(frames[index]) < 0.4 * usual:
            reason = "is blurred or nearly blank"
        else:
            reason = "shares too little with the photos that were placed"
        left_out.append(LeftOut(name=frames[index].origin, reason=reason))
    return left_out


def tell_unplaced(capture: Capture, left_out: list[LeftOut], progress: Progress) -> None:
    """Name what is in the album but not in the scene, with one line for all of a video's keyframes."""
    reasons = {photo.name: photo.reason for photo in left_out}
    lines = [
        f"{frame.origin}, which {reasons[frame.origin]}"
        for frame in [*capture.frames, *capture.panoramas]
        if frame.origin in reasons and not frame.video
    ]
    for video in capture.videos:
        missing = [frame.origin in reasons for frame in capture.frames if frame.video == video.name]
        lines += [f"{sum(missing)} of the {len(missing)} keyframes of {video.name}"] if any(missing) else []
    for line in lines:
        progress.note(f"Not placed in the scene: {line}. A film can still show it")


def where_to_shoot(frames: list[Frame], placed: Ints, survey: Survey) -> list[Advice]:
    """Breaks in the walk, then the places with the most that no photo looked at. `placed` has each view's frame."""
    views, advice = survey.scene.views, []
    for view in range(len(views) - 1):
        before, after = frames[placed[view]], frames[placed[view + 1]]
        split = views[view].part != views[view + 1].part
        if split or placed[view + 1] - placed[view] > 2:
            advice.append(
                Advice(f"Walk from {before.origin} to {after.origin} again, with a photo every half step.", view)
            )
    angles = np.arange(_HEADINGS) * 2 * np.pi / _HEADINGS
    headings = np.column_stack([np.cos(angles), np.sin(angles), np.full(_HEADINGS, -0.25)])
    eyes = np.array([view.camera.position for view in views])
    unseen = survey.space.trace(eyes[:, None], eyes[:, None] + 1.5 * headings) == UNKNOWN
    # The share of each quarter turn that was never looked at.
    quarters = np.mean([np.roll(unseen, shift, axis=1) for shift in range(-3, 4)], axis=0)
    worth = quarters.max(axis=1) * (1 + unseen.mean(axis=1))
    for _ in range(_MAX_UNSEEN):
        if quarters[view := int(worth.argmax())].max() < 0.8 or worth[view] == 0:
            break
        # Where every way is unseen, turn right round.
        heading = (quarters[view] ** 4) @ headings[:, :2] - 0.01 * views[view].camera.world_from_camera[:2, 2]
        text = f"Stand where {frames[placed[view]].origin} was taken and photograph what lies along the arrow."
        advice.append(Advice(text, view, heading / max(float(np.linalg.norm(heading)), 1e-9)))
        worth[np.linalg.norm(eyes - eyes[view], axis=1) < _UNSEEN_APART] = 0
    return advice
