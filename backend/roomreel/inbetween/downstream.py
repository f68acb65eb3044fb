"""The paper's two downstream tests: whether in-betweens help COLMAP (its Table 2) and splats (its Table 3)."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pycolmap
from pydantic import BaseModel

from roomreel.capture.workers import wait_for
from roomreel.core.arrays import Pixels
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.inbetween.bridges import USUAL_DEPTH
from roomreel.inbetween.chain import join_all, runs_of
from roomreel.inbetween.evaluation import pictures_in
from roomreel.inbetween.generators import Recipe, evenly
from roomreel.inbetween.join import Join, NotJoined
from roomreel.inbetween.learned import with_depth
from roomreel.inbetween.stage import read_keyframe
from roomreel.scene.model import Scene
from roomreel.splats.holdout import ssim
from roomreel.splats.rasteriser import Rasteriser

_LONGEST = 640
_HELD_OUT = 3
_STRETCH = 12
"""A set and its held-out photos come from this many photos in a row, so that those of a long walk show one place."""
_LEAST_POINTS = 10

Train = Callable[[Project], Callable[[Camera], Pixels]]
"""Fits splats to a project, and returns a function that draws them."""


class Pair(BaseModel):
    """A figure from the photos alone, and the same with in-betweens."""

    photos: float
    generated: float


class Trial(BaseModel):
    photos: list[str]
    gaps_joined: int
    registered: Pair
    """How many of the photos are in COLMAP's model."""
    psnr: Pair | None = None
    ssim: Pair | None = None
    """On held-out photos, where one model holds those, two of the set and some in-betweens."""


class Downstream(BaseModel):
    trials: list[Trial]

    def registered(self) -> Pair:
        """As shares of all the photos."""
        return _total([trial.registered for trial in self.trials], sum(len(trial.photos) for trial in self.trials))

    def mean(self, figure: str) -> Pair | None:
        pairs = [pair for trial in self.trials if (pair := getattr(trial, figure))]
        return _total(pairs, len(pairs)) if pairs else None


def list_photos(folder: Path) -> list[Path]:
    if len(files := pictures_in(folder) if folder.is_dir() else []) < 3:
        raise RoomreelError(f"{folder} does not hold three or more photos. Name a folder of photos of one place.")
    return files


def run_trials(
    files: list[Path], sets: int, count: int, recipe: Recipe, train: Train, rasteriser: Rasteriser, progress: Progress
) -> Downstream:
    """On random sets of 2, 3, 4 and 5 photos by turns, with `count` frames in each gap."""
    pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
    quiet, trials = Progress(is_cancelled=progress.is_cancelled), []
    photo = cache(lambda k: with_depth([read_keyframe(files[k], _LONGEST)], quiet)[0])

    @cache
    def joined(first: int, second: int) -> Join | NotJoined:
        return join_all([photo(first), photo(second)], quiet)[0]

    for number in progress.track("Testing sets of photos", range(sets), sets):
        random, stretch = np.random.default_rng([recipe.seed, number]), min(_STRETCH, len(files))
        order = (random.integers(len(files) - stretch + 1) + random.permutation(stretch)).tolist()
        size = min(2 + number % 4, stretch - 1)
        chosen, held = sorted(order[:size]), order[size : size + _HELD_OUT]
        photos, joins = list(map(photo, chosen)), [joined(*pair) for pair in pairwise(chosen)]
        frames: list[Pixels] = []
        for run in runs_of(photos, joins, 0):
            moves = run.moves(run.photos[run.light].size, rasteriser, relit=recipe.relights)
            frames += recipe.frames(moves, run.light, evenly(count), rasteriser, quiet)
        groups = {"photo": [p.pixels for p in photos], "frame": frames, "held": [photo(k).pixels for k in held]}
        with tempfile.TemporaryDirectory() as folder:
            registered, *scores = _measure(Path(folder), groups, train, quiet)
        trials.append(
            Trial(
                photos=[files[k].name for k in chosen],
                gaps_joined=len(frames) // count,
                registered=registered,
                **dict(zip(("psnr", "ssim"), scores, strict=False)),
            )
        )
    return Downstream(trials=trials)


def _measure(folder: Path, groups: dict[str, list[Pixels]], train: Train, progress: Progress) -> list[Pair]:
    """The photos registered and then, if they can be had, the splats' PSNR and SSIM."""
    names = {kind: [f"{kind}-{k:03}.png" for k in range(len(pictures))] for kind, pictures in groups.items()}
    names["held"] *= bool(names["frame"])
    for kind, own in names.items():
        for name, pixels in zip(own, groups[kind], strict=False):
            write_image(folder / "photos" / name, pixels)
    shapes = {pixels.shape for pictures in groups.values() for pixels in pictures}
    wait_for("Matching", lambda: _match(folder, one_lens=len(shapes) == 1), progress)
    alone = _reconstruct(folder, names["photo"], names["photo"])
    helped = _reconstruct(folder, names["photo"] + names["frame"], names["photo"]) if names["frame"] else alone
    registered = Pair(photos=_count(alone, names["photo"]), generated=_count(helped, names["photo"]))
    every = [name for own in names.values() for name in own]
    whole = _reconstruct(folder, every, names["frame"]) if names["frame"] else None
    if not whole or _count(whole, names["held"]) < 1 or min(_count(whole, names[k]) for k in ("photo", "frame")) < 2:
        return [registered]
    _to_room_scale(whole)
    held = [view for view in Scene.from_colmap(whole, folder / "photos").views if view.name in names["held"]]
    figures = []
    for kind in ("photo", "frame"):
        if not (project := _project_of(whole, names[kind], folder, kind)):
            return [registered]
        draw = train(project)
        pairs = [(draw(view.camera), read_image(view.file)) for view in held]
        figures.append(np.mean([(cv2.PSNR(*pair), ssim(*pair)) for pair in pairs], axis=0))
    return [registered, *(Pair(photos=before, generated=after) for before, after in zip(*figures, strict=True))]


def _match(folder: Path, *, one_lens: bool) -> None:
    lens = pycolmap.ImageReaderOptions(camera_model="SIMPLE_PINHOLE", default_focal_length_factor=0.8)
    mode, cpu = pycolmap.CameraMode.SINGLE if one_lens else pycolmap.CameraMode.PER_IMAGE, pycolmap.Device.cpu
    pycolmap.extract_features(
        folder / "features.db", folder / "photos", camera_mode=mode, reader_options=lens, device=cpu
    )
    pycolmap.match_exhaustive(folder / "features.db", device=cpu)


def _reconstruct(folder: Path, names: list[str], wanted: list[str]) -> pycolmap.Reconstruction | None:
    """COLMAP's model of `names` that holds most of `wanted`. Its defaults would refuse any model of two photos."""
    options = pycolmap.IncrementalPipelineOptions(image_names=names, min_model_size=2, random_seed=0)
    options.triangulation.ignore_two_view_tracks = False
    models = pycolmap.incremental_mapping(folder / "features.db", folder / "photos", folder / "models", options)
    sound = (model for model in models.values() if _is_sound(model))
    return max(sound, key=lambda model: _count(model, wanted), default=None)


def _is_sound(model: pycolmap.Reconstruction) -> bool:
    """A few pictures can collapse into a model with absurd lenses."""
    cameras = [model.image(image).camera for image in model.reg_image_ids()]
    return model.num_points3D() >= _LEAST_POINTS and all(
        0.2 < c.focal_length / max(c.width, c.height) < 10 for c in cameras
    )


def _to_room_scale(model: pycolmap.Reconstruction) -> None:
    """The trainer works in metres, and COLMAP's unit is arbitrary."""
    eye = np.mean([model.image(image).projection_center() for image in model.reg_image_ids()], axis=0)
    scale = USUAL_DEPTH / np.median([np.linalg.norm(point.xyz - eye) for point in model.points3D.values()])
    model.transform(pycolmap.Sim3d(scale, pycolmap.Rotation3d(), -scale * eye))


def _count(model: pycolmap.Reconstruction | None, names: Sequence[str]) -> int:
    return sum(model.image(image).name in names for image in model.reg_image_ids()) if model else 0


def _project_of(whole: pycolmap.Reconstruction, names: list[str], folder: Path, name: str) -> Project | None:
    """A project of just these pictures, with only the points that two of them see."""
    model = pycolmap.Reconstruction(whole)
    for image in map(whole.image, whole.reg_image_ids()):
        if image.name not in names:
            model.deregister_frame(image.frame_id)
    if model.num_points3D() < _LEAST_POINTS:
        return None
    project = Project.create(folder / name)
    shutil.copytree(folder / "photos", project.photos)
    project.sparse.mkdir(parents=True)
    model.write(project.sparse)
    return project


def _total(pairs: list[Pair], count: int) -> Pair:
    return Pair(photos=sum(p.photos for p in pairs) / count, generated=sum(p.generated for p in pairs) / count)
