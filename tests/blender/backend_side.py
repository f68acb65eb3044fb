"""What the Blender tests need from the backend's libraries. Usage: backend_side.py FUNCTION PATH..."""

import json
import sys
from pathlib import Path

from roomreel.core.images import write_image
from roomreel.core.project import Project

# isort: split
import av
import numpy as np
import pycolmap
from av.video.reformatter import Interpolation
from scipy.spatial.transform import Rotation

POINTS = np.array([[-0.5, 4.0, 1.9], [0.7, 3.5, 1.4], [0.1, 4.5, 0.9]])
COLOURS = np.eye(3, dtype=np.uint8) * 255
PHOTOS = {
    "centred.png": ((320, 240), [250, 250, 160, 120]),
    "off-centre.png": ((640, 480), [500, 520, 290.5, 262.25]),
    "portrait.png": ((240, 320), [260, 240, 131, 150]),
}


def make_markers(folder):
    from roomreel.splats.formats.ply import write_ply
    from roomreel.splats.gaussians import Gaussians

    project, model, pixels = Project.create(folder), pycolmap.Reconstruction(), {}
    for number, (name, ((width, height), lens)) in enumerate(PHOTOS.items(), 1):
        camera = pycolmap.Camera(camera_id=number, model="PINHOLE", width=width, height=height, params=lens)
        rotation = Rotation.from_euler("xyz", [-93, 4 * number, 5 - 3 * number], degrees=True)
        pose = pycolmap.Rigid3d(pycolmap.Rotation3d(rotation.as_quat()), [0.2 * number - 0.4, 0.1 * number, 1.5])
        model.add_camera_with_trivial_rig(camera)
        model.add_image_with_trivial_frame(pycolmap.Image(name, camera_id=number, image_id=number), pose.inverse())
        pixels[name] = [model.image(number).project_point(point).tolist() for point in POINTS]
        write_image(project.photos / name, np.full((height, width, 3), 128, np.uint8))
    for point, colour in zip(POINTS, COLOURS, strict=True):
        model.add_point3D(point, pycolmap.Track(), colour)
    project.sparse.mkdir(parents=True)
    model.write(project.sparse)
    write_ply(project.splats, Gaussians.from_points(POINTS, COLOURS, np.full(3, 0.03)))
    return {"points": POINTS.tolist(), "pixels": pixels}


def make_album(folder):
    """A project of three photos that share nothing, each of one colour, which is also returned."""
    from roomreel import pipeline

    colours, rng = {"blue": (40, 90, 200), "green": (30, 170, 60), "red": (200, 50, 40)}, np.random.default_rng(0)
    for name, colour in colours.items():
        write_image(folder / "photos" / f"{name}.png", (colour + rng.normal(0, 2, (180, 320, 3))).astype(np.uint8))
    pipeline.gather(folder / "photos", folder / "project")
    return colours


def inspect_film(file, folder):
    """What a player finds in `file`. Its frames and sound go to `folder`, as frames.npy and sound.npy."""
    with av.open(file) as container:
        stream = container.streams.video[0]
        # FFmpeg's default conversion is quick and rough, and would add an error of its own.
        exact = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
        frames = [frame.to_ndarray(format="rgb24", interpolation=exact) for frame in container.decode(stream)]
        found = {"codec": stream.codec_context.name, "fps": float(stream.base_rate), "tags": container.metadata}
    with av.open(file) as container:
        sound = [frame.to_ndarray()[0] for frame in container.decode(audio=0)] if container.streams.audio else [[]]
    np.save(folder / "frames.npy", frames)
    np.save(folder / "sound.npy", np.concatenate(sound))
    return found


def read_timeline(file):
    import opentimelineio

    track = opentimelineio.adapters.read_from_file(str(file)).video_tracks()[0]
    return {"frames": track.duration().value, "clips": [clip.name for clip in track.find_clips()]}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*map(Path, sys.argv[2:]))))
