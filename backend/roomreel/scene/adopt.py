"""Turning imported cameras into working copies and a solution, as if they had been solved here."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pycolmap

from roomreel.capture import photos
from roomreel.capture.frames import Capture, Frame, LeftOut, jpeg_names, write_frame
from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Floats, Ints
from roomreel.core.progress import Progress
from roomreel.scene.correspond import Matcher
from roomreel.scene.imports import Import, Posed
from roomreel.scene.poses import Poses
from roomreel.scene.solution import Solution
from roomreel.scene.tracks import MIN_PARALLAX, Tracks, explained, triangulate
from roomreel.scene.undistort import Undistortion

_QUARTER_TURN = np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
"""The axes of a camera whose picture has been turned anticlockwise, in its old axes."""


def adopt(found: Import, folder: Path, masks: Path, longest: int, progress: Progress) -> tuple[Capture, Solution]:
    """Write upright pinhole copies into `folder`. An import without points gets them from its photos."""
    jobs = list(zip(found.photos, jpeg_names(list(map(_within_folder, found.names))), strict=True))
    results = map_threads("Reading photos", lambda job: _copy(job[0], folder / job[1], longest), jobs, progress)
    capture, posed = Capture(frames=[], left_out=list(found.left_out), notes=found.notes), []
    lenses: dict[str, pycolmap.Camera] = {}
    for (_, name), result in zip(jobs, results, strict=True):
        if isinstance(result, LeftOut):
            capture.left_out.append(result)
            continue
        size = result.camera.width, result.camera.height
        lens = str((size, result.camera.params.tolist()))
        result.camera.camera_id = len(lenses) + 1
        posed.append(replace(result, camera=lenses.setdefault(lens, result.camera)))
        capture.frames.append(Frame(name=name, origin=result.name, size=size, lens=lens))
    capture.require_enough()
    matrices = np.array([photo.world_from_camera for photo in posed])
    # Far from the origin, as in a geo-referenced model, single precision would lose centimetres.
    middle = found.middle
    poses = Poses.unplaced([photo.camera for photo in posed])
    poses = replace(poses, rotations=matrices[:, :3, :3], positions=matrices[:, :3, 3] - middle)
    poses = replace(poses, depths=poses.depths * max(float(poses.positions.std()), 1e-9))
    if found.points:
        xy, tracks = [photo.xy for photo in posed], _own_tracks([photo.point_ids for photo in posed], found.points)
        tracks = replace(tracks, points=tracks.points - middle)
    else:
        matches = Matcher(capture.frames, folder, masks, progress).first_pass()
        xy, tracks = matches.xy, triangulate(poses, matches.xy, explained(poses, matches.xy, matches.pairs, 1.5), 1.5)
        tracks = tracks.keeping((tracks.parallax > MIN_PARALLAX)[tracks.point])
    return capture, Solution(poses, xy, tracks, np.full(len(posed), 0 if len(tracks.points) else -1))


def _within_folder(name: str) -> str:
    """A model may name its photos by any path, with a drive or with `..`."""
    return "/".join(part for part in name.replace(":", "-").split("/") if part.strip("."))


def _copy(photo: Posed, target: Path, longest: int) -> Posed | LeftOut:
    """COLMAP ignores the orientation tag, so its cameras are turned with their pictures."""
    camera = photo.camera
    try:
        stored, turns = photos.stored_size(photo.file), photos.read_tags(photo.file).quarter_turns
        upright = (stored[0] > stored[1]) != (camera.width > camera.height)
        pixels = photos.read_photo(photo.file, longest, upright=upright)
    except photos.UNREADABLE as error:
        return photos.unreadable(photo.name, photo.file, error)
    if abs(pixels.shape[1] / pixels.shape[0] * camera.height / camera.width - 1) > 0.02:
        return LeftOut(name=photo.name, reason=f"does not have its camera's shape, {camera.width}x{camera.height}")
    lens = Undistortion.from_camera(camera, max(pixels.shape))
    pixels, xy, pose = lens.picture(pixels), lens.points(photo.xy), photo.world_from_camera
    fx, fy, cx, cy = lens.pinhole.params
    for _ in range(0 if upright else turns):
        fx, fy, cx, cy, xy = fy, fx, cy, pixels.shape[1] - cx, np.column_stack([xy[:, 1], pixels.shape[1] - xy[:, 0]])
        pixels, pose = np.ascontiguousarray(np.rot90(pixels)), pose @ _QUARTER_TURN
    write_frame(target, pixels)
    pinhole = pycolmap.Camera(model="PINHOLE", width=pixels.shape[1], height=len(pixels), params=[fx, fy, cx, cy])
    return replace(photo, camera=pinhole, world_from_camera=pose, xy=xy)


def _own_tracks(point_ids: list[Ints], points: dict[int, Floats]) -> Tracks:
    frame = np.repeat(np.arange(len(point_ids)), list(map(len, point_ids)))
    feature = np.concatenate([np.arange(len(ids)) for ids in point_ids])
    keys, point = np.unique(np.concatenate(point_ids), return_inverse=True)
    rows = np.unique(point * len(point_ids) + frame, return_index=True)[1]
    xyz = np.reshape([points[key] for key in keys.tolist()], (-1, 3))
    return Tracks(xyz, np.ones(len(keys)), point[rows], frame[rows], feature[rows]).keeping(np.ones(len(rows), bool))
