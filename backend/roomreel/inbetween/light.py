"""Gives one photo the light of another. It is done once, to the photo, so no frame made from it can flicker."""

import cv2
import numpy as np

from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.core.images import resize
from roomreel.inbetween.photo import Photo
from roomreel.inbetween.segments import pixel_grid
from roomreel.inbetween.surface import Surface, inside, sample

_SAMPLES, _PLACES = 5000, 96
_REACH = np.array([0.3, 0.3, 45, 14, 14, 0.25], np.float32)
"""How far a local correction carries: in shares of the picture, in grey levels, in chroma, and across the skyline."""
_LIFT = np.float32(8)
_STIFFNESS = 0.5
_BLANK_RELIEF = 12


def match_exposure(pixels: Pixels, reference: Pixels, matches: Floats) -> Pixels:
    """From the surroundings of matches (N, 2, 2) that have the reference's pixel first."""
    around = matches[:, :, None] + pixel_grid((3, 3)).reshape(-1, 2) * 2 - 3
    wanted, found = (sample(picture, around[:, k]).reshape(-1, 3) for k, picture in enumerate((reference, pixels)))
    return np.asarray(_toned(pixels, _curves(found, wanted)).round().clip(0, 255), np.uint8)


def relight(photo: Photo, surface: Surface, reference: Photo, theirs: Surface) -> Pixels:
    """The photo in the light of the reference.

    A tone curve for each colour comes first. What is left is a smooth function of place and colour, which turns a grey
    sky blue without tinting the wall before it, and carries on to what only this photo shows.
    """
    size, random = surface.camera.size, np.random.default_rng(0)
    small, there = resize(reference.pixels, theirs.camera.size), surface.seen_from(theirs.camera)[0]
    laid, clear, their_sky = (
        sample(image.view(np.uint8), there, cv2.INTER_LINEAR)
        for image in (small, reference.clear(theirs.camera.size), theirs.sky)
    )
    own, wanted = (np.asarray(cv2.GaussianBlur(p, (0, 0), 0.7), np.uint8) for p in (resize(photo.pixels, size), laid))
    usable = (clear > 0) & photo.clear(size) & inside(there, theirs.camera)
    shared, skyward = surface.shared_with(theirs, 4), surface.sky | (their_sky > 0)
    sure = usable & shared & (surface.trust > 0.3) & ~skyward
    blank = usable & (shared | skyward) & _is_blank(own) & _is_blank(wanted) & ~sure
    if sure.sum() < _PLACES:
        return photo.pixels
    # Matching ranks keeps the contrast. A regression would fade it wherever the two do not line up.
    curves = _curves(own[sure], wanted[sure])
    toned, whole = _toned(own, curves), _toned(photo.pixels, curves)
    weight = cv2.merge([sure.astype(np.float32)] * 3)
    total, weight = (cv2.GaussianBlur(image, (0, 0), 6) for image in ((wanted - toned) * weight, weight))
    change = np.where(sure[..., None], total / (weight + 1e-6), wanted - toned)
    if surface.sky.any() and theirs.sky.any():
        change[surface.sky] = _by_rank(own[surface.sky], small[theirs.sky]) - toned[surface.sky]
        blank |= surface.sky
    rows = random.choice(np.flatnonzero(sure | blank), _SAMPLES)
    traits, change = _traits(toned, surface.sky)[rows], change.reshape(-1, 3)[rows]
    places = traits[:_PLACES]
    terms, weights = _shares(traits, places), np.ones((_SAMPLES, 1))
    for _ in range(6):
        fit = np.linalg.solve(terms.T @ (terms * weights) + _STIFFNESS * np.eye(_PLACES), terms.T @ (change * weights))
        misses = np.linalg.norm(terms @ fit - change, axis=1, keepdims=True)
        weights = 1 / (1 + (misses / (3 * np.median(misses) + 2)) ** 2)
    local = [
        _shares(part, places) @ fit.astype(np.float32) for part in np.array_split(_traits(whole, surface.sky), 100)
    ]
    return np.asarray((whole + np.concatenate(local).reshape(whole.shape)).round().clip(0, 255), np.uint8)


def _by_rank(own: Pixels, theirs: Pixels) -> Pixels:
    """For each of the colours `own` (N, 3), the one of `theirs` that is as bright among its own."""
    ranks = np.argsort(np.argsort(own.sum(axis=1), kind="stable")) * len(theirs) // len(own)
    return np.asarray(theirs[np.argsort(theirs.sum(axis=1))[ranks]])


def _is_blank(pixels: Pixels) -> Bools:
    relief = cv2.morphologyEx(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((5, 5)))
    return np.asarray(cv2.blur(relief, (7, 7)) < _BLANK_RELIEF)


def _toned(pixels: Pixels, curves: Floats) -> Floats:
    """Each pixel is scaled as a grey of its brightness would be. By channel, a burnt-out orange would turn pink."""
    grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return np.asarray((pixels + _LIFT) * (cv2.LUT(grey, curves) + _LIFT) / (grey + _LIFT) - _LIFT)


def _curves(own: Pixels | Floats, theirs: Pixels | Floats) -> Floats:
    """(256, 1, 3): tables that give `own` (N, 3) the spread of `theirs`, bent towards leaving black and white alone."""
    ranks, levels = np.linspace(0.02, 0.98, 49), np.linspace(0, 1, 256)

    def bends(x: Floats) -> Floats:
        return np.column_stack([x * (1 - x), x * (1 - x) * (1 - 2 * x), x, 1 - x])

    tables = []
    for x, y in zip(*(np.quantile(colours / 255, ranks, axis=0).T for colours in (own, theirs)), strict=True):
        terms = bends(x)
        fit = np.linalg.solve(terms.T @ terms + np.diag([0.003, 0.005, 1, 3]), terms.T @ (y - x))
        tables.append(np.maximum.accumulate(levels + bends(levels) @ fit))
    return np.asarray(255 * np.column_stack(tables)[:, None].clip(0, 1), np.float32)


def _traits(colours: Floats, sky: Bools) -> Floats:
    size = colours.shape[1::-1]
    where, matte = pixel_grid(size) / np.float32(max(size)), cv2.resize(sky.astype(np.float32), size)
    return np.asarray(np.dstack([where, cv2.cvtColor(colours, cv2.COLOR_RGB2YCrCb), matte]).reshape(-1, 6) / _REACH)


def _shares(traits: Floats, places: Floats) -> Floats:
    """How much each pixel belongs to each place. Far from all of them, it belongs to none."""
    closeness = traits @ places.T - (traits**2).sum(axis=1, keepdims=True) / 2 - (places**2).sum(axis=1) / 2
    shares = np.exp(np.maximum(closeness, -30))
    return np.asarray(shares / (shares.sum(axis=1, keepdims=True) + np.float32(0.005)))
