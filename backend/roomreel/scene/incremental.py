"""COLMAP's incremental mapper, as a second opinion on small sets that averaging cannot place."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycolmap

from roomreel.capture.workers import wait_for
from roomreel.core.arrays import Floats
from roomreel.core.progress import Progress
from roomreel.scene.links import Link
from roomreel.scene.poses import Poses

_TASK = "Trying the other mapper"


def map_incrementally(
    cameras: list[pycolmap.Camera], xy: list[Floats], links: list[Link], progress: Progress
) -> tuple[Poses, set[int]]:
    """The poses of its largest model, and the frames in it."""
    options = pycolmap.IncrementalPipelineOptions(extract_colors=False, min_model_size=3, random_seed=0)
    options.max_num_models, options.init_num_trials = 3, 20
    options.ba_local_max_num_iterations, options.ba_local_max_refinements = 8, 1
    options.ba_global_max_num_iterations, options.ba_global_max_refinements = 15, 1
    options.ba_global_frames_ratio = options.ba_global_points_ratio = 1.5
    options.mapper.init_min_tri_angle, options.mapper.abs_pose_min_num_inliers = 4, 15
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file, token = Path(folder, "matches.db"), pycolmap.CancellationToken()
        with pycolmap.Database.open(file) as database, pycolmap.DatabaseTransaction(database):
            _fill(database, cameras, xy, links)
        run = partial(pycolmap.incremental_mapping, file, folder, folder, options, cancellation_token=token)
        models = wait_for(_TASK, run, progress, token.cancel)
    poses = Poses.unplaced(cameras)
    if not models:
        return poses, set()
    model = max(models.values(), key=lambda model: model.num_reg_images())
    placed = {image_id - 1: model.image(image_id).cam_from_world() for image_id in model.reg_image_ids()}
    poses = poses.placing(placed)
    points = np.array([point.xyz for point in model.points3D.values()])
    depth = np.median(np.linalg.norm(points - poses.positions[next(iter(placed))], axis=1))
    found = {key: pycolmap.Camera(camera.todict()) for key, camera in model.cameras.items()}
    cameras = [found.get(camera.camera_id, camera) for camera in cameras]
    return replace(poses, cameras=cameras, depths=np.full(len(cameras), depth)), set(placed)


def _fill(database: pycolmap.Database, cameras: list[pycolmap.Camera], xy: list[Floats], links: list[Link]) -> None:
    for index, camera in enumerate(cameras):
        if not database.exists_camera(camera.camera_id):
            database.write_camera(camera, use_camera_id=True)
        image = pycolmap.Image(name=str(index), camera_id=camera.camera_id, image_id=index + 1)
        database.write_image(image, use_image_id=True)
        database.write_keypoints(index + 1, xy[index].astype(np.float32))
    for link in links:
        geometry = pycolmap.TwoViewGeometry(
            config=int(pycolmap.TwoViewGeometryConfiguration.UNCALIBRATED), inlier_matches=link.matches
        )
        database.write_two_view_geometry(link.pair[0] + 1, link.pair[1] + 1, geometry)
