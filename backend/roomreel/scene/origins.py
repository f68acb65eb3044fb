"""How other tools' frames lie in the project's, so that splats trained in them can follow."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, RootModel
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document, write_document
from roomreel.core.project import Versioned
from roomreel.core.similarity import Similarity
from roomreel.scene.imports import TRANSFORMS, Import, find_import
from roomreel.scene.model import View

_Rows = list[tuple[float, float, float, float]]
_Triple = tuple[float, float, float]
_COLMAP, _CAMERAS = "the COLMAP model", "cameras.json"


def _similarity(rows: _Rows) -> Similarity:
    return Similarity.from_matrix(np.array(rows))


def _valid(rows: _Rows) -> _Rows:
    _similarity(rows)
    return rows


_Matrix = Annotated[_Rows, Field(min_length=3, max_length=4), AfterValidator(_valid)]


class _Origins(Versioned):
    world_from: dict[str, _Matrix]


class _Transforms(BaseModel, allow_inf_nan=False):
    applied_transform: _Matrix
    """From the frame of the COLMAP model that nerfstudio made the file from."""


class _Dataparser(BaseModel, allow_inf_nan=False):
    transform: _Matrix
    scale: float = Field(gt=0)


class _TrainerCamera(BaseModel, allow_inf_nan=False):
    img_name: str
    position: _Triple
    rotation: tuple[_Triple, _Triple, _Triple]
    """World from camera, in OpenCV's axes."""


_TrainerCameras = RootModel[list[_TrainerCamera]]


def write_origins(file: Path, frames: dict[str, Similarity]) -> None:
    write_document(file, _Origins(world_from={name: one.matrix.tolist() for name, one in frames.items()}))


def read_origins(file: Path) -> dict[str, Similarity]:
    """World from each frame, by a name for it. A scene that was made from photos has none."""
    saved = read_document(file, _Origins).world_from if file.exists() else {}
    return {name: _similarity(rows) for name, rows in saved.items()}


def read_dataparser(file: Path) -> Similarity:
    """The frame that nerfstudio trains in from that of its data, out of its `dataparser_transforms.json`."""
    saved = read_document(file, _Dataparser)
    return Similarity(scale=saved.scale) @ _similarity(saved.transform)


def input_frames(source: Path, found: Import, world_from_found: Similarity) -> dict[str, Similarity]:
    """World from the frame of the cameras that were imported, and from the other one of a nerfstudio folder."""
    from_colmap = found.model_files[0].suffix.lower() != ".json"
    frames = {_COLMAP if from_colmap else TRANSFORMS: world_from_found}
    with suppress(RoomreelError, ValueError):  # A fault in what the scene was not made from does not stop it.
        if not from_colmap:
            applied = read_document(found.model_files[0], _Transforms).applied_transform
            frames[_COLMAP] = world_from_found @ _similarity(applied)
        elif other := find_import(source / TRANSFORMS):
            frames[TRANSFORMS] = world_from_found @ _fit(_by_file(found), _by_file(other))
    return frames


def trainer_frames(splats: Path, views: Sequence[View]) -> dict[str, Similarity]:
    """World from the frame of a `cameras.json`, which OpenSplat writes beside its splats and 3DGS two folders up."""
    for file in filter(Path.is_file, (folder / _CAMERAS for folder in splats.absolute().parents[:3])):
        with suppress(RoomreelError, ValueError):  # Other programs have files of that name too.
            theirs = {
                name: np.column_stack([one.rotation, one.position])
                for one in read_document(file, _TrainerCameras).root
                for name in (PureWindowsPath(one.img_name).stem, one.img_name)  # Some leave out the suffix.
            }
            return {_CAMERAS: _fit({view.file.stem: view.camera.world_from_camera for view in views}, theirs)}
    return {}


def _by_file(found: Import) -> dict[str, Floats]:
    return {str(photo.file.resolve()): photo.world_from_camera for photo in found.photos}


def _fit(target: dict[str, Floats], other: dict[str, Floats]) -> Similarity:
    """The similarity that lays `other`'s poses on those that `target` has under the same names."""
    pairs = np.array([(pose[:3], other[name][:3]) for name, pose in target.items() if name in other])
    if len(pairs) < 3 or not (spreads := np.linalg.norm(pairs[..., 3].std(axis=0), axis=1)).all():
        raise ValueError("too few cameras in common")
    middles = pairs[..., 3].mean(axis=0)
    # One side's photo may have been turned upright, so its x axis settles only what a straight walk leaves open.
    directions = np.concatenate([(pairs[..., 3] - middles) / spreads[:, None], pairs[..., 2], 0.01 * pairs[..., 0]])
    rotation = Rotation.align_vectors(directions[:, 0], directions[:, 1])[0].as_matrix()
    return Similarity(rotation, float(spreads[0] / spreads[1]), middles[0]) @ Similarity(offset=-middles[1])
