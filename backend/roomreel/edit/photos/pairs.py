"""Finding the photos that really connect, and keeping how they join."""

from functools import cache
from itertools import combinations

import cv2
import numpy as np
from safetensors.numpy import load_file, save_file

from roomreel.core.cameras import Camera
from roomreel.core.files import atomic
from roomreel.edit.material import Material
from roomreel.inbetween.join import Join, NotJoined, join
from roomreel.inbetween.photo import Photo
from roomreel.inbetween.surface import Surface
from roomreel.inbetween.wide import matched
from roomreel.scene.features import find_features

_SIZE = 1280
_LEAST_MATCHES = 60
_LEAST_MOTION = 0.04
"""A share of the photo. Two that differ by less are one view, and a move between them would show nothing."""
_LEAST_CONFIRMED, _LEAST_COVERED, _MOST_SWING = 0.4, 0.9, np.radians(22)
"""Far stricter than what can be joined at all, since nobody asked for these in-betweens."""


def likely_pairs(material: Material, names: list[str]) -> list[tuple[int, str, str]]:
    """By a quick count of the matches that fit one scene. Each pair is in the order of `names`."""

    features = cache(lambda name: find_features(material.pixels(name, _SIZE), 2500))
    pairs = []
    for first, second in combinations(names, 2):
        material.progress.update("Looking for photos that connect")
        if len(matches := matched(features(first), features(second))) >= _LEAST_MATCHES:
            agree = cv2.findFundamentalMat(matches[:, 0].copy(), matches[:, 1].copy(), cv2.USAC_FAST, 2.0, 0.99)[1]
            moved = np.median(np.linalg.norm(matches[:, 0] - matches[:, 1], axis=1)) / features(first).xy.max()
            if agree is not None and agree.sum() >= _LEAST_MATCHES and moved > _LEAST_MOTION:
                pairs.append((int(agree.sum()), first, second))
    return pairs


def is_clean(one: Join) -> bool:
    return one.confirmed >= _LEAST_CONFIRMED and one.covered >= _LEAST_COVERED and one.swing <= _MOST_SWING


def joined(material: Material, first: str, second: str) -> Join | str:
    """Or why they cannot be."""
    file = material.cached("joins", [material.version(first), material.version(second)], ".safetensors")
    if not file.exists():
        photos = (Photo(n, material.pixels(n, _SIZE), material.album.by_name[n].focal) for n in (first, second))
        try:
            arrays = _packed(join(next(photos), next(photos), material.progress))
        except NotJoined as refusal:
            arrays = {"refused": np.frombuffer(str(refusal).encode(), np.uint8)}
        with atomic(file) as draft:
            save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, draft)
    saved = load_file(file)
    if "refused" in saved:
        return saved["refused"].tobytes().decode()
    one, other = (
        Surface(
            Camera(saved[f"{k}.pose"], saved[f"{k}.lens"], saved[f"{k}.sky"].shape[::-1]),
            saved[f"{k}.planes"],
            saved[f"{k}.trust"],
            saved[f"{k}.sky"],
        )
        for k in (0, 1)
    )
    return Join((one, other), saved["matches"], float(saved["detail"][0]), (np.zeros(0, bool), np.zeros(0, bool)))


def _packed(one: Join) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {"matches": one.matches, "detail": np.array([one.detail])}
    for k, surface in enumerate(one.surfaces):
        parts = {"pose": surface.camera.world_from_camera, "lens": surface.camera.lens}
        arrays |= {f"{k}.{name}": array for name, array in parts.items()}
        arrays |= {f"{k}.{name}": getattr(surface, name) for name in ("planes", "trust", "sky")}
    return arrays
