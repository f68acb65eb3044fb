"""Reading cameras that another tool has solved: COLMAP models, HouseTour scenes and nerfstudio's transforms.json."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pycolmap
from pydantic import BaseModel, Field

from roomreel.capture.frames import MAX_FRAMES, MIN_FRAMES, LeftOut
from roomreel.capture.listing import natural_key
from roomreel.capture.photos import SUFFIXES, UNREADABLE, stored_size
from roomreel.core.arrays import Floats, Ints
from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document
from roomreel.scene.sparse import open_model, world_from_camera

TRANSFORMS = "transforms.json"
_MODEL_PLACES = (".", "sparse", "sparse/*", "colmap/sparse/*", "[0-9]", "[0-9][0-9]")
_MAX_ERROR_PX = 20
_PHOTO_FOLDERS = ("images", "keyframes", "photos", "input", ".")


@dataclass(frozen=True, eq=False)
class Posed:
    """One photo with a known camera."""

    name: str
    file: Path
    camera: pycolmap.Camera
    world_from_camera: Floats
    xy: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    point_ids: Ints = field(default_factory=lambda: np.zeros(0, int))


@dataclass(frozen=True, eq=False)
class Import:
    photos: list[Posed]
    """In natural order. Their files exist."""
    points: dict[int, Floats]
    model_files: list[Path]
    left_out: list[LeftOut]
    notes: list[str]

    @property
    def files(self) -> list[Path]:
        return self.model_files + [photo.file for photo in self.photos]

    @property
    def middle(self) -> Floats:
        """The mean of the cameras' positions."""
        return np.asarray(np.mean([photo.world_from_camera[:3, 3] for photo in self.photos], axis=0))

    @property
    def names(self) -> list[str]:
        return [photo.name for photo in self.photos]


def find_import(source: Path) -> Import | None:
    """What `source` holds, or None if it has no cameras."""
    if source.is_dir():
        places = [
            place for pattern in _MODEL_PLACES for place in ([source] if pattern == "." else source.glob(pattern))
        ]
        if models := sorted(p for p in places if any((p / f"cameras.{kind}").is_file() for kind in ("bin", "txt"))):
            return _checked(source, _from_colmap(source, models))
    file = source / TRANSFORMS if source.is_dir() else source
    return _checked(file, _from_nerfstudio(file)) if file.suffix.lower() == ".json" and file.is_file() else None


def _checked(source: Path, found: Import) -> Import:
    photos = sorted((photo for photo in found.photos if photo.file.is_file()), key=lambda p: natural_key(Path(p.name)))
    missing = [
        LeftOut(name=p.name, reason="is listed, but its file is missing") for p in found.photos if not p.file.is_file()
    ]
    if len(photos) < MIN_FRAMES:
        example = f", and {missing[0].name} is not among them" if missing else ""
        raise RoomreelError(
            f"Only {len(photos)} photos of {source} were found{example}. Put them in its 'images' folder."
        )
    if len(photos) > MAX_FRAMES:
        raise RoomreelError(f"{source} has {len(photos)} photos, over the limit of {MAX_FRAMES}. Export fewer.")
    if not all(photo.camera.is_perspective() for photo in photos):
        raise RoomreelError(f"{source} has 360° cameras. Export it with perspective or fisheye ones.")
    return Import(photos, found.points, found.model_files, missing + found.left_out, found.notes)


def _read_model(folder: Path) -> pycolmap.Reconstruction:
    try:
        model = open_model(folder)
        model.update_point_3d_errors()
        if model.points3D and not np.median([point.error for point in model.points3D.values()]) < _MAX_ERROR_PX:
            raise ValueError("its cameras do not fit its points")
        if not (folder / "images.bin").exists():
            # COLMAP writes a name whole into its text file, but reads it only up to the first space.
            lines = (folder / "images.txt").read_text(encoding="utf-8").splitlines()
            for words in (line.split(maxsplit=9) for line in [k for k in lines if not k.startswith("#")][::2]):
                if len(words) == 10:
                    model.image(int(words[0])).name = words[9].rstrip()
    except (ValueError, RuntimeError, IndexError, MemoryError):
        raise RoomreelError(f"{folder} is not a whole COLMAP model. Export it again, or move it away.") from None
    return model


def _from_colmap(source: Path, folders: list[Path]) -> Import:
    models = {folder: _read_model(folder) for folder in folders}
    folder, *others = sorted(models, key=lambda key: -models[key].num_reg_images())
    model = models[folder]
    images = [model.image(image_id) for image_id in model.reg_image_ids()]
    names = [PureWindowsPath(image.name).as_posix() for image in images]
    places = [above / name for above in (source, *source.absolute().parents[:2]) for name in _PHOTO_FOLDERS]
    place = max(places, key=lambda place: sum((place / name).is_file() for name in names))
    photos = []
    for name, image in zip(names, images, strict=True):
        seen, camera = image.get_observation_points2D(), pycolmap.Camera(image.camera.todict())
        xy, ids = np.reshape([p.xy for p in seen], (-1, 2)), np.array([p.point3D_id for p in seen], int)
        photos.append(Posed(name, place / name, camera, world_from_camera(image), xy, ids))
    reasons = {
        file.relative_to(place).as_posix(): "is in no model"
        for file in sorted(place.rglob("*"))
        if place.name in _PHOTO_FOLDERS and file.suffix.lower() in SUFFIXES and not file.name.startswith(".")
    }
    notes = []
    for other in others:
        label = other.relative_to(source).as_posix()
        notes.append(f"Passed over the smaller model {label}, which has {models[other].num_reg_images()} photos")
        reasons |= {image.name: f"is only in the smaller model {label}" for image in models[other].images.values()}
    left_out = [LeftOut(name=name, reason=reasons[name]) for name in sorted(reasons.keys() - set(names))]
    files = sorted(file for file in folder.iterdir() if file.suffix in (".bin", ".txt"))
    return Import(photos, {key: point.xyz.copy() for key, point in model.points3D.items()}, files, left_out, notes)


class _Lens(BaseModel, allow_inf_nan=False):
    """Each may be given for the file or for a frame."""

    camera_model: str = "OPENCV"
    is_fisheye: bool = False
    camera_angle_x: float | None = Field(None, gt=0, lt=3.1)
    fl_x: float | None = Field(None, gt=0)
    fl_y: float | None = Field(None, gt=0)
    cx: float | None = None
    cy: float | None = None
    w: int | None = Field(None, gt=0, le=100_000)
    h: int | None = Field(None, gt=0, le=100_000)
    k1: float = 0
    k2: float = 0
    k3: float = 0
    k4: float = 0
    p1: float = 0
    p2: float = 0


class _Frame(_Lens):
    file_path: str
    transform_matrix: list[tuple[float, float, float, float]] = Field(min_length=3, max_length=4)


class _Transforms(_Lens):
    frames: list[_Frame]


def _from_nerfstudio(file: Path) -> Import:
    document = read_document(file, _Transforms)
    shared, photos = document.model_dump(exclude={"frames"}, exclude_unset=True), []
    for frame in document.frames:
        lens = _Lens.model_validate(shared | frame.model_dump(exclude_unset=True))
        name = PureWindowsPath(frame.file_path).as_posix()
        endings = ["", *sorted(SUFFIXES), *map(str.upper, sorted(SUFFIXES))]
        photo = next(filter(Path.is_file, (file.parent / (name + ending) for ending in endings)), file.parent / name)
        # Blender's camera looks along -Z with Y up.
        pose = np.vstack([frame.transform_matrix[:3], [0, 0, 0, 1]]) * [1, -1, -1, 1]
        size = np.cbrt(np.linalg.det(pose[:3, :3]))
        if not (size > 0 and np.allclose(pose[:3, :3] @ pose[:3, :3].T, size**2 * np.eye(3), atol=0.01 * size**2)):
            raise RoomreelError(f"{file}: the transform_matrix of {name} is not a camera pose. Export it again.")
        pose[:3, :3] /= size
        label = PurePosixPath(name).with_name(photo.name).as_posix().removeprefix("images/")
        photos.append(Posed(label, photo, _camera(file, lens, photo), pose))
    return Import(photos, {}, [file], [], [])


def _camera(file: Path, lens: _Lens, photo: Path) -> pycolmap.Camera:
    if lens.camera_model not in ("OPENCV", "OPENCV_FISHEYE", "PINHOLE", "SIMPLE_PINHOLE"):
        raise RoomreelError(f"{file} has {lens.camera_model} cameras. Export it with perspective or fisheye ones.")
    try:
        width, height = (lens.w, lens.h) if lens.w and lens.h else stored_size(photo)
    except UNREADABLE:
        width = height = 1  # The photo is left out when it is read.
    if not (focal := lens.fl_x or (lens.camera_angle_x and width / 2 / np.tan(lens.camera_angle_x / 2))):
        raise RoomreelError(f"{file} gives no focal length for {photo.name}. Add fl_x or camera_angle_x.")
    params = [focal, lens.fl_y or focal, lens.cx or width / 2, lens.cy or height / 2, lens.k1, lens.k2]
    if lens.is_fisheye or lens.camera_model == "OPENCV_FISHEYE":
        return pycolmap.Camera(model="OPENCV_FISHEYE", width=width, height=height, params=[*params, lens.k3, lens.k4])
    params += [lens.p1, lens.p2, lens.k3, 0, 0, 0]
    return pycolmap.Camera(model="FULL_OPENCV", width=width, height=height, params=params)
