"""From working copies to COLMAP models: features, pairs, matches and mapping."""

from pathlib import Path

import pycolmap

from roomreel.capture.frames import Frame
from roomreel.capture.workers import map_threads
from roomreel.core.files import atomic
from roomreel.core.images import read_image
from roomreel.core.progress import Progress
from roomreel.scene.features import find_features
from roomreel.scene.mapper_process import run_mapper
from roomreel.scene.matching import MIN_MATCHES, match_features, verify
from roomreel.scene.pairs import Pair, likeness, pairs_alike, pairs_in_order


def solve(frames: list[Frame], folder: Path, cache: Path, progress: Progress) -> list[pycolmap.Reconstruction]:
    """Models, largest first, in which frame N is image N + 1."""
    database, output = cache / "matches.db", cache / "models"
    if not database.exists():
        with atomic(database) as draft, pycolmap.Database.open(draft) as db, pycolmap.DatabaseTransaction(db):
            _match(frames, folder, db, progress)
    if not output.exists():
        with atomic(output) as draft:
            run_mapper(database, draft, progress)
    models = [pycolmap.Reconstruction(path) for path in output.iterdir()]
    return sorted(models, key=lambda model: -model.num_reg_images())


def _match(frames: list[Frame], folder: Path, db: pycolmap.Database, progress: Progress) -> None:
    features = map_threads(
        "Finding features", lambda f: find_features(read_image(folder / f.name), 1500), frames, progress
    )
    cameras: dict[str, pycolmap.Camera] = {}
    for index, frame in enumerate(frames):
        if frame.lens not in cameras:
            focal = frame.focal or 0.75 * max(frame.size)
            camera = pycolmap.Camera.create_from_model_name(len(cameras) + 1, "SIMPLE_RADIAL", focal, *frame.size)
            camera.has_prior_focal_length = frame.focal is not None
            cameras[frame.lens] = camera
            db.write_camera(camera, use_camera_id=True)
        db.write_image(
            pycolmap.Image(name=frame.name, camera_id=cameras[frame.lens].camera_id, image_id=index + 1), True
        )
        db.write_keypoints(index + 1, features[index].xy)

    def match(pair: Pair) -> pycolmap.TwoViewGeometry:
        first, second = features[pair[0]], features[pair[1]]
        lenses = cameras[frames[pair[0]].lens], cameras[frames[pair[1]].lens]
        return verify(lenses, first, second, match_features(first, second))

    pairs = sorted(
        pairs_in_order(len(frames), (1, 2, 3, 5, 8)) | pairs_alike(likeness(features), range(len(frames)), 4, 8)
    )
    for (first, second), geometry in zip(pairs, map_threads("Matching photos", match, pairs, progress), strict=True):
        if len(geometry.inlier_matches) >= MIN_MATCHES:
            db.write_matches(first + 1, second + 1, geometry.inlier_matches)
            db.write_two_view_geometry(first + 1, second + 1, geometry)
