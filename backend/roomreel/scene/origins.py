"""How the frames of an imported model lie in the project's, so that splats trained in them can follow."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, Field
from scipy.spatial.transform import Rotation

from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document, write_document
from roomreel.core.project import Versioned
from roomreel.core.similarity import Similarity
from roomreel.scene.imports import TRANSFORMS, Import, find_import

_Rows = list[tuple[float, float, float, float]]
_COLMAP = "the COLMAP model"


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
            frames[TRANSFORMS] = world_from_found @ _fit(found, other)
    return frames


def _fit(target: Import, other: Import) -> Similarity:
    """The similarity that lays `other`'s cameras on those that `target` has for the same photos."""
    theirs = {photo.file.resolve(): photo.world_from_camera for photo in other.photos}
    pairs = [(p.world_from_camera, theirs[file]) for p in target.photos if (file := p.file.resolve()) in theirs]
    to, start = np.reshape(pairs, (-1, 2, 4, 4)).swapaxes(0, 1)
    if len(pairs) < 2 or not all(spreads := [np.linalg.norm(one[:, :3, 3].std(axis=0)) for one in (to, start)]):
        raise ValueError("too few cameras in common")
    rotation = Rotation.from_matrix(to[:, :3, :3] @ start[:, :3, :3].mT).mean().as_matrix()
    turn = Similarity(rotation, float(spreads[0] / spreads[1]))
    return Similarity(offset=(to[:, :3, 3] - turn.points(start[:, :3, 3])).mean(axis=0)) @ turn
