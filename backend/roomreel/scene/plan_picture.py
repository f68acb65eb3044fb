"""The top-down picture of a scene: one panel for each part and storey, with the walk and the places to shoot."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.scene.advice import Advice
from roomreel.scene.fuse import SPACING
from roomreel.scene.space import FREE
from roomreel.scene.survey import Survey

_WIDTH, _MAX_HEIGHT, _MARGIN = 1200, 900, 60
_STOREY = 2.8
_MAX_PANELS = 8
_PAPER, _FREE, _INK, _WALK, _SHOOT = (244, 243, 240), (222, 232, 240), (40, 44, 52), (20, 100, 220), (214, 40, 57)
_LEGEND = "Blue: your photos, from the ring.   Red: where to take more.   Grey squares: 1 m."


def draw_plan(survey: Survey, advice: Sequence[Advice]) -> Pixels:
    views = survey.scene.views
    eyes, parts = np.array([view.camera.position for view in views]), np.array([view.part for view in views])
    panels = []
    for part in np.unique(parts):
        storeys = np.rint((eyes[:, 2] - np.quantile(eyes[parts == part, 2], 0.1)) / _STOREY)
        levels = np.unique(storeys[parts == part])
        for number, storey in enumerate(levels, 1):
            members = np.flatnonzero((parts == part) & (storeys == storey)).tolist()
            names = [f"Part {part + 1}"] * bool(parts.any()) + [f"Storey {number}"] * (len(levels) > 1)
            panels.append((members, ", ".join([*names, f"{len(members)} photos"])))
    return np.vstack([_panel(survey, members, title, advice) for members, title in panels[:_MAX_PANELS]])


def _panel(survey: Survey, members: list[int], title: str, advice: Sequence[Advice]) -> Pixels:
    cameras = [survey.scene.views[index].camera for index in members]
    eyes = np.array([camera.position for camera in cameras])
    grid, cloud = survey.space.grids[survey.scene.views[members[0]].part], survey.dense
    eye = np.median(eyes[:, 2])
    shown = np.flatnonzero(grid.index(cloud.points)[1] & (np.abs(cloud.points[:, 2] - eye + 0.8) < 1.1))
    shown = shown[np.argsort(cloud.points[shown, 2])]
    bounds = np.quantile(cloud.points[shown], [0.005, 0.995], axis=0) if len(shown) else eyes
    extent = np.vstack([bounds, eyes - 0.5, eyes + 0.5])[:, :2]
    zoom = float((np.subtract((_WIDTH, _MAX_HEIGHT), 2 * _MARGIN) / np.ptp(extent, axis=0)).min())
    size = np.array([_WIDTH, int(np.ptp(extent[:, 1]) * zoom) + 2 * _MARGIN])
    middle = (extent.min(axis=0) + extent.max(axis=0)) / 2

    def to_pixels(points: Floats) -> Floats:
        return np.asarray((points[..., :2] - middle) * (zoom, -zoom) + size / 2)

    world = (np.stack(np.meshgrid(*map(np.arange, size)), axis=-1) - size / 2) / (zoom, -zoom) + middle
    canvas = np.full((size[1], size[0], 3), _PAPER, np.uint8)
    free = survey.space.state(np.dstack([world[::3, ::3], np.full_like(world[::3, ::3, 0], eye - 0.3)])) == FREE
    canvas[free.repeat(3, 0).repeat(3, 1)[: size[1], : size[0]]] = _FREE
    canvas[(world % 1 < 1 / zoom).any(axis=2)] = (210, 210, 210)
    spots = to_pixels(cloud.points[shown]).astype(int)
    dot = int(np.clip(np.ceil(zoom * SPACING), 1, 6))
    within = ((spots >= _MARGIN - 15) & (spots < size - _MARGIN + 15)).all(axis=1)
    square = np.mgrid[:dot, :dot].reshape(2, 1, -1)
    x, y = spots[within].T[:, :, None] + square
    # Upright surfaces at eye level are darkened, so that white walls show on white paper.
    upright = (np.abs(cloud.normals[shown, 2]) < 0.5) & (cloud.points[shown, 2] > eye - 0.3)
    canvas[y, x] = (cloud.colours[shown] * np.where(upright, 0.45, 1)[:, None])[within, None]

    image = Image.fromarray(canvas)
    draw, places = ImageDraw.Draw(image), dict(zip(members, to_pixels(eyes), strict=True))
    _draw_walk(draw, places, cameras)
    _draw_advice(draw, places, advice)
    draw.text((20, 12), title, _INK, ImageFont.load_default(20))
    draw.text((20, size[1] - 12), _LEGEND, _INK, ImageFont.load_default(16), "ld")
    return np.asarray(image)


def _draw_walk(draw: ImageDraw.ImageDraw, places: dict[int, Floats], cameras: Sequence[Camera]) -> None:
    """`places` has the pixel of each of the panel's views, by its index in the scene."""
    for (index, at), camera in zip(places.items(), cameras, strict=True):
        if index + 1 in places:
            draw.line([*at, *places[index + 1]], _WALK, 2)
        _arrowhead(draw, at, camera.world_from_camera[:2, 2], 11, _WALK)
    draw.circle(tuple(places[min(places)]), 11, None, _WALK, 3)


def _draw_advice(draw: ImageDraw.ImageDraw, places: dict[int, Floats], advice: Sequence[Advice]) -> None:
    font = ImageFont.load_default(20)
    for number, tip in enumerate(advice, 1):
        if (at := places.get(tip.view)) is not None:
            if tip.heading is not None:
                end = at + 42 * tip.heading * (1, -1)
                draw.line([*at, *end], _SHOOT, 5)
                _arrowhead(draw, end, tip.heading, 20, _SHOOT)
            draw.circle(tuple(at), 15, _SHOOT, "white", 2)
            draw.text(tuple(at), str(number), "white", font, "mm")


def _arrowhead(draw: ImageDraw.ImageDraw, at: Floats, heading: Floats, length: float, colour: tuple[int, ...]) -> None:
    forward = np.exp(-1j * np.arctan2(heading[1], heading[0]))
    corners = complex(*at) + forward * length * np.array([0.8, -0.3 + 0.4j, -0.3 - 0.4j])
    draw.polygon([(corner.real, corner.imag) for corner in corners], colour, "white")
