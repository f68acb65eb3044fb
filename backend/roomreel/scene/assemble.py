"""Writing the undistorted photos of a solved model, and the pinhole model that describes them."""

from pathlib import Path

import numpy as np
import pycolmap

from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Pixels
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.scene.undistort import Undistortion


def undistort_model(
    model: pycolmap.Reconstruction, frames: Path, photos: Path, longest: int, progress: Progress
) -> pycolmap.Reconstruction:
    """Write `photos` from `frames`. The result has coloured points, and only the observations of those points."""
    images = [model.image(image_id) for image_id in sorted(model.reg_image_ids())]
    lenses = {key: Undistortion.from_camera(model.camera(key), longest) for key in {i.camera_id for i in images}}
    seen = {image.image_id: image.get_observation_points2D() for image in images}
    xy = {key: np.reshape([point.xy for point in points], (-1, 2)) for key, points in seen.items()}

    def write(image: pycolmap.Image) -> Pixels:
        pixels = read_image(frames / image.name)
        write_image(photos / image.name, lenses[image.camera_id].picture(pixels))
        share = np.clip(xy[image.image_id] / (image.camera.width, image.camera.height), 0, 0.9999)
        x, y = (share * pixels.shape[1::-1]).astype(int).T
        return np.asarray(pixels[y, x])

    colours = map_threads("Undistorting photos", write, images, progress)
    result = pycolmap.Reconstruction()
    for key, lens in lenses.items():
        lens.pinhole.camera_id = key
        result.add_camera_with_trivial_rig(lens.pinhole)
    tracks: dict[int, list[tuple[int, int]]] = {}
    colour_at = {}
    for image, colour in zip(images, colours, strict=True):
        key = image.image_id
        keypoints, colour_at[key] = lenses[image.camera_id].points(xy[key]), colour
        copy = pycolmap.Image(name=image.name, keypoints=keypoints, camera_id=image.camera_id, image_id=key)
        result.add_image_with_trivial_frame(copy, image.cam_from_world())
        for index, point in enumerate(seen[key]):
            tracks.setdefault(point.point3D_id, []).append((key, index))
    for point_id, track in tracks.items():
        key, index = track[len(track) // 2]
        elements = pycolmap.Track([pycolmap.TrackElement(*element) for element in track])
        result.add_point3D(model.point3D(point_id).xyz, elements, colour_at[key][index])
    result.update_point_3d_errors()
    return result
