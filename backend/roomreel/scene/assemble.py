"""From a solution to undistorted photos, the scene that they show, and its COLMAP model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pycolmap

from roomreel.capture.album import WARP_GRID
from roomreel.capture.frames import Frame
from roomreel.capture.masks import mask_file, usable_at
from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Floats, Ints, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.scene.model import Scene, View
from roomreel.scene.solution import Solution
from roomreel.scene.undistort import Undistortion


@dataclass(frozen=True)
class Pictures:
    """A folder of pictures and the folder of their masks."""

    photos: Path
    masks: Path


@dataclass(frozen=True, eq=False)
class Assembly:
    scene: Scene
    frames: Ints
    """Each view's frame in the capture."""
    keypoints: list[Floats]
    """Where each view saw the points in its `seen`."""
    warps: dict[str, Floats]
    """By name: `WARP_GRID` of the picture as it was taken, in shares of the undistorted one."""


def assemble(
    solution: Solution, frames: list[Frame], source: Pictures, target: Pictures, longest: int, progress: Progress
) -> Assembly:
    """Write the placed frames and their masks into `target`."""
    poses, placed = solution.poses, np.flatnonzero(solution.part >= 0)
    usable = [usable_at(mask_file(source.masks, frame.name), xy) for frame, xy in zip(frames, solution.xy, strict=True)]
    tracks = solution.tracks.keeping(solution.tracks.lookup(usable))
    lenses: dict[int, Undistortion] = {}
    warps: dict[str, Floats] = {}

    def write(index: int) -> tuple[View, Floats, Pixels]:
        name, camera, skew = frames[index].name, poses.cameras[index], poses.skews[index]
        lens = lenses.get(camera.camera_id) or Undistortion.from_camera(camera, longest)
        if sum(other is camera for other in poses.cameras) > 2:
            lenses[camera.camera_id] = lens
        pixels, mask = lens.picture(read_image(source.photos / name), skew), None
        write_image(target.photos / name, pixels)
        if (found := mask_file(source.masks, name)).exists():
            mask = mask_file(target.masks, name)
            write_image(mask, (lens.picture(read_image(found), skew) > 250) * np.uint8(255))
        warps[name] = lens.points(WARP_GRID * frames[index].size, skew) / lens.size
        rows = np.flatnonzero(tracks.frame == index)
        xy = lens.points(solution.xy[index][tracks.feature[rows]], skew)
        x, y = np.clip(xy, 0, np.subtract(lens.size, 1)).astype(int).T
        pose = np.block([[poses.rotations[index], poses.positions[index, :, None]], [np.eye(4)[3]]])
        pinhole = Camera(pose, lens.pinhole.params.copy(), lens.size)
        return (
            View(name, target.photos / name, pinhole, tracks.point[rows], int(solution.part[index]), mask),
            xy,
            pixels[y, x],
        )

    written = map_threads("Undistorting photos", write, placed.tolist(), progress)
    totals = np.zeros((len(tracks.points), 3))
    for view, _, colours in written:
        totals[view.seen] += colours
    scene = Scene(
        [view for view, _, _ in written], tracks.points, np.rint(totals / tracks.lengths()[:, None]).astype(np.uint8)
    )
    return Assembly(scene, placed, [xy for _, xy, _ in written], warps)


def write_model(folder: Path, scene: Scene, keypoints: list[Floats]) -> None:
    """A binary COLMAP model in which view N is image N + 1."""
    model, cameras = pycolmap.Reconstruction(), dict[tuple[float, ...], int]()
    tracks: list[list[pycolmap.TrackElement]] = [[] for _ in scene.points]
    for image_id, (view, xy) in enumerate(zip(scene.views, keypoints, strict=True), 1):
        (width, height), lens = view.camera.size, view.camera.lens
        if (key := (width, height, *lens)) not in cameras:
            cameras[key] = len(cameras) + 1
            camera = pycolmap.Camera(model="PINHOLE", width=width, height=height, params=lens, camera_id=cameras[key])
            model.add_camera_with_trivial_rig(camera)
        pose = pycolmap.Rigid3d(view.camera.camera_from_world[:3])
        model.add_image_with_trivial_frame(pycolmap.Image(view.name, xy, cameras[key], image_id), pose)
        for slot, point in enumerate(view.seen.tolist()):
            tracks[point].append(pycolmap.TrackElement(image_id, slot))
    for xyz, colour, track in zip(scene.points, scene.colours, tracks, strict=True):
        model.add_point3D(xyz, pycolmap.Track(track), colour)
    model.update_point_3d_errors()
    folder.mkdir(parents=True)
    model.write(folder)
