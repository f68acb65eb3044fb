"""From a folder of photos to a rendered film, through the operators and a real backend."""

import shutil

import bpy
import numpy as np
from PIL import Image

from buildtools.environments import ROOT

PHOTOS = sorted((ROOT / "backend" / "roomreel" / "sample" / "photos").glob("*.jpg"))[:12]


def users_settings(scene):
    render = scene.render
    return (
        (scene.frame_start, scene.frame_end, scene.view_settings.view_transform),
        (render.resolution_x, render.fps, render.filepath, render.engine, render.image_settings.file_format),
        bpy.data.objects["Camera"].matrix_world.copy(),
    )


def test_photos_become_a_film(addon, scene, tmp_path, in_backend):
    source, project = tmp_path / "Séjour été (2)", tmp_path / "Home {old} #2"
    source.mkdir()
    for photo in PHOTOS:
        shutil.copy(photo, source)
    settings = scene.roomreel
    settings.source, settings.project, settings.preset = str(source), str(project), "draft"
    settings.training_seconds, settings.tour_seconds = 4, 1.5
    scene.render.resolution_x, scene.render.resolution_y = 320, 180
    before = users_settings(scene)

    bpy.ops.roomreel.reconstruct()
    assert sum(child.type == "CAMERA" for child in settings.root.children) >= 10
    assert len(bpy.data.objects["Points"].data.vertices) > 200
    settings.root.location, settings.root.rotation_euler.z, settings.root.scale = (4, 1, 0), 0.7, (2, 2, 2)
    bpy.ops.roomreel.train()
    bpy.ops.roomreel.plan_path()
    camera = scene.camera
    assert camera.parent == settings.root
    bpy.ops.roomreel.render_shots()
    bpy.ops.roomreel.render_film()

    first_frame = project / "shots" / "blender" / "00000.png"
    film = in_backend("inspect_film", project / "blender.mp4", first_frame)
    print(f"The film's first frame is {film['error']:.2f}/255 from the backend's")
    assert (film["codec"], film["size"], film["fps"]) == ("h264", [320, 180], 24)
    assert film["frames"] == settings.film.frame_end >= 20
    # Halving the colour resolution alone costs 2 at this size. A wrong view transform costs several times more.
    assert film["error"] < 4
    # The tour starts where a photo was taken, so its first frame is like one of them, and not by being grey.
    small = [np.asarray(Image.open(file).convert("L").resize((32, 18))).ravel() for file in [first_frame, *PHOTOS]]
    assert np.corrcoef(small)[0, 1:].max() > 0.7

    rendered = first_frame.stat().st_mtime_ns
    (project / "blender.mp4").unlink()
    bpy.ops.roomreel.make_tour()
    assert (project / "blender.mp4").is_file()
    assert (scene.camera, first_frame.stat().st_mtime_ns) == (camera, rendered)
    assert users_settings(scene) == before
    assert {"Cube", "Light"} <= set(scene.objects.keys())
