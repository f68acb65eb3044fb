"""A camera path cut into rooms, and whether the splats look good enough along each piece."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby

import cv2
import numpy as np

from roomreel.core.images import fit_within, read_image
from roomreel.edit.material import LEAST_PHOTOS, Material, runs
from roomreel.edit.story.board import Storyboard, unique
from roomreel.edit.story.takes import filmed_rooms, find_takes
from roomreel.splats.exchange import current_splats
from roomreel.splats.renderer import Renderer

_SHORTEST = 2.5
"""Seconds. A room that is passed more quickly counts as part of its neighbour."""
_LEAST_PSNR, _MOST_EMPTY = 19.0, 0.12
_SAMPLES = 5


@dataclass(frozen=True)
class Piece:
    id: str
    start: int
    end: int
    room: str


def is_planned(material: Material, name: str) -> bool:
    """Whether the planner chose its views. A path that the user made or chose is played as it is."""
    project = material.project
    settings = project.last_settings(f"path {name}") or {}
    return not settings.get("stops") and project.is_as_made(f"path {name}", project.path(name))


def pieces_of(material: Material, name: str) -> list[Piece]:
    path, rooms, allowed = material.path(name), material.rooms_along(name), material.allowed_along(name)
    pieces, taken = [], set[str]()
    for number, (start, end) in enumerate(path.shots, 1):
        stem = f"{name[:36]}-{number}"
        for first, last in runs(allowed[start:end]):
            if last - first < min(path.fps, end - start):
                continue
            for a, b, room in _by_room(rooms[start + first : start + last], round(_SHORTEST * path.fps)):
                label = stem if first + a == 0 else f"{stem}-{room[:30]}".rstrip("-. ")
                pieces.append(Piece(unique(label, taken), start + first + a, start + first + b, room))
    return pieces


def needs_splats(material: Material, name: str) -> bool:
    """False if steady footage will take their place all along the path."""
    board = Storyboard.from_project(material.project)
    if not (board.footage and is_planned(material, name)) or any(line.path and not line.drop for line in board.shots):
        return True
    filmed = filmed_rooms(material, find_takes(material, material.path(name).fps))
    return not filmed or any(piece.room not in filmed for piece in pieces_of(material, name))


def faults_of(material: Material, name: str, pieces: list[Piece]) -> dict[Piece, str]:
    """Why each piece that looks poor does, as the end of a sentence."""
    renderer = cache(lambda: Renderer(current_splats(material.project), "cpu", material.quiet))
    cameras, faults = material.path(name).cameras(), {}
    for piece in material.progress.track("Checking the splats", pieces, len(pieces)):
        own = [cameras[k] for k in np.linspace(piece.start, piece.end - 1, _SAMPLES).astype(int)]
        views = material.nearest_views(np.array([camera.world_from_camera for camera in own]))
        if (count := sum(view.part == views[0].part for view in material.views.values())) < LEAST_PHOTOS:
            faults[piece] = f"only {count} photos could be placed together there"
            continue
        small = [view.camera.resized(fit_within(view.camera.size, 320)) for view in views]
        scores = (
            cv2.PSNR(renderer().picture(c), read_image(v.file, c.size)) for c, v in zip(small, views, strict=True)
        )
        planes = (renderer().planes(camera.resized(fit_within(camera.size, 160))) for camera in own)
        if (psnr := float(np.median(list(scores)))) < _LEAST_PSNR:
            faults[piece] = f"the splats match the photos there to only {psnr:.0f} dB"
        elif (empty := float(np.mean([(one.alpha < 0.5).mean() for one in planes]))) > _MOST_EMPTY:
            faults[piece] = f"the splats leave {empty:.0%} of the view empty there"
    return faults


def _by_room(rooms: list[str], shortest: int) -> list[tuple[int, int, str]]:
    while True:
        lengths = [(len(list(frames)), room) for room, frames in groupby(rooms)]
        ends = np.cumsum([length for length, _ in lengths]).tolist()
        spans = [(end - length, end, room) for end, (length, room) in zip(ends, lengths, strict=True)]
        start, end, _ = min(spans, key=lambda span: span[1] - span[0])
        if len(spans) == 1 or end - start >= shortest:
            return spans
        rooms = rooms[:start] + [rooms[end if end < len(rooms) else start - 1]] * (end - start) + rooms[end:]
