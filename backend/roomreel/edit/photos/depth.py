"""A photo's depth for parallax. It is made smooth, so that the photo stretches a little and cannot tear."""

import os
from functools import lru_cache

import cv2
import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic
from roomreel.core.images import fit_within
from roomreel.core.models import ModelUnavailable
from roomreel.edit.material import Material
from roomreel.edit.photos.pairs import joined
from roomreel.edit.timeline import Depth
from roomreel.inbetween.filling import fill
from roomreel.scene.model import Scene
from roomreel.scene.monocular import SETTING, DepthModel

_SIZE = 128
_MOST_POINTS = 250_000
_LEAST_KNOWN = 0.35
_SMOOTHING = 5
"""In pixels of the small map."""


def cloud_depth(scene: Scene, camera: Camera) -> Floats:
    """The nearest of the scene's points in each pixel of a small camera, or 0."""
    points = scene.dense.points if scene.dense else scene.points
    xy, depths = camera.project(points[:: len(points) // _MOST_POINTS + 1])
    seen = (depths > 0.05) & (xy >= 0).all(axis=1) & (xy < camera.size).all(axis=1)
    nearness = np.zeros(camera.size[::-1], np.float32)
    np.maximum.at(nearness, tuple(xy[seen].astype(int).T[::-1]), (1 / depths[seen]).astype(np.float32))
    # Far points show through the gaps between near ones.
    closed = cv2.morphologyEx(nearness, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return np.asarray(np.divide(1, closed, out=np.zeros_like(nearness), where=closed > 0))


def depth_model() -> DepthModel | None:
    return _depth_model(os.environ.get(SETTING))


@lru_cache(maxsize=1)
def _depth_model(setting: str | None) -> DepthModel | None:
    try:
        return DepthModel()
    except ModelUnavailable:
        return None


def nearness(material: Material, name: str, depth: Depth, pair: tuple[str, str] | None = None) -> Floats | None:
    """A small map from 0 for the farthest to 1 for the nearest, or None if too little is known."""
    key = [material.version(name), depth, material.scene_version, list(map(material.version, pair or ()))]
    if not (file := material.cached("depth", key, ".npy")).exists():
        raw = _measure(material, name, depth, pair)
        with atomic(file) as draft:
            np.save(draft, np.zeros(0) if raw is None else smoothed(raw))
    return found if (found := np.load(file)).size else None


def smoothed(raw: Floats) -> Floats:
    """Near things are grown first, so that the stretching falls on what is behind them."""
    small = cv2.resize(raw.astype(np.float32), fit_within(raw.shape[::-1], _SIZE), interpolation=cv2.INTER_AREA)
    far, near = np.quantile(small, [0.03, 0.95])
    scaled = ((small - far) / max(near - far, 0.5 * near, 1e-9)).clip(0, 1).astype(np.float32)
    grown = cv2.dilate(cv2.medianBlur(scaled, 5), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9)))
    return np.asarray(cv2.GaussianBlur(grown, (0, 0), _SMOOTHING))


def _measure(material: Material, name: str, depth: Depth, pair: tuple[str, str] | None) -> Floats | None:
    if depth == "scene":
        if not (material.scene and name in material.well_placed):
            return None
        camera = material.views[name].camera
        metres = cloud_depth(material.scene, camera.resized(fit_within(camera.size, _SIZE)))
        if (known := metres > 0).mean() <= _LEAST_KNOWN:
            return None
        return fill(1 / np.maximum(metres, 0.05)[..., None].repeat(2, 2), known)[..., 0]
    if pair:
        first, second = pair
        join = joined(material, first, second)
        return join.surfaces[name != first].nearness if not isinstance(join, str) and join.subject is not None else None
    if not (model := depth_model()):
        raise RoomreelError(
            f"{name} was to move by a depth model, which cannot be loaded. Run 'roomreel edit --no-parallax'."
        )
    return 1 / np.maximum(model.predict(material.pixels(name, 1024)), 0.05)
