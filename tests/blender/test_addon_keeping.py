"""What the artist has made outlives other photos, a deleted home, and changes made while a step runs."""

import json
import shutil

import bpy
import numpy as np
import pytest
from PIL import Image


def test_other_photos_get_a_project_of_their_own_unless_one_was_chosen(scene, tour, tmp_path):
    settings = scene.roomreel
    settings.source = str(tmp_path / "12" / "photos")
    for folder in (tmp_path, tmp_path / "deeper"):
        folder.mkdir(exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "tour.blend"))
        assert tour.project == tmp_path / "12" / "photos Tour"
    settings.source = str(tmp_path / "13" / "photos")
    assert tour.project == tmp_path / "13" / "photos Tour"
    settings.project, settings.source = str(tmp_path / "mine"), str(tmp_path / "14")
    assert tour.project == tmp_path / "mine"


def test_importing_never_pairs_one_homes_photos_with_anothers_project(scene, tour, project, tmp_path):
    (other := tmp_path / "other").mkdir()
    with pytest.raises(RuntimeError, match="other"):
        bpy.ops.roomreel.import_photos(filepath=str(other))
    assert tour.project == tmp_path / "other Tour"
    bpy.ops.roomreel.open_project(filepath=str(project))
    assert (tour.project, scene.roomreel.source) == (project, "")


@pytest.mark.parametrize("deleted", ["root unlinked", "root", "everything"])
def test_a_deleted_home_comes_back_whole_with_its_blur_box(addon, scene, project, deleted):
    root = scene.roomreel.root
    addon.api.add_blur_box((0, 4, 1))
    bpy.ops.roomreel.import_project()
    if deleted == "root unlinked":
        root.users_collection[0].objects.unlink(root)
    else:
        bpy.data.batch_remove([root, *root.children] if deleted == "everything" else [root])
    bpy.ops.roomreel.import_project()
    (box,) = json.loads((project / "privacy.json").read_text())["boxes"]
    assert box["centre"] == [0, 4, 1]
    assert len(scene.roomreel.root.children) == len(["points", "box", *(project / "photos").iterdir()])


def test_a_blur_box_from_the_file_is_not_made_anew_by_each_step(addon, tour, project):
    box = {"id": "safe", "centre": [0.123456, 4, 1], "size": [1, 2, 3]}
    (project / "privacy.json").write_text(json.dumps({"boxes": [box]}))
    bpy.ops.roomreel.import_project()
    bpy.data.objects["Blur safe"].name = "Renamed"
    bpy.ops.roomreel.import_project()
    assert [box.name for box in addon.scene.home.parts(tour, "blur box")] == ["Renamed"]


def test_make_tour_keeps_to_a_copy_of_a_photos_camera_that_the_artist_has_keyed(addon, scene, project):
    scene.camera = copy = bpy.data.objects["centred.png"].copy()
    scene.collection.objects.link(copy)
    assert not addon.scene.variations.is_overruled(addon.tour.Tour.from_scene(scene))
    copy.keyframe_insert("location", frame=1)
    scene.frame_end, scene.roomreel.narrate = 2, False
    addon.api.make_tour()
    assert (scene.camera, len(scene.roomreel.variations)) == (copy, 0)


def test_objects_show_as_in_a_render_whatever_the_viewport_and_the_playhead_hide(addon, scene, project):
    scene.camera, scene.frame_end = bpy.data.objects["centred.png"], 2
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    stranger = bpy.data.objects["Cube"]
    scene.collection.objects.link(late := stranger.copy())
    for cube, x in ((late, -0.4), (stranger, -0.3)):
        cube.location, cube.scale = (x, 2, 1.5), (0.1,) * 3
    addon.api.add_objects([late])
    for frame, late.hide_render in ((2, False), (1, True)):
        late.keyframe_insert("hide_render", frame=frame)
        stranger.keyframe_insert("hide_render", frame=frame)
    late.hide_set(True)
    bpy.context.view_layer.active_layer_collection.hide_viewport = True
    bpy.ops.roomreel.build_film()
    (file,) = project.glob("shots/blender/staging/320x240/*.png")
    assert file.name == "00001.png"
    # One cube of 20 cm, 1.8 m from a lens of 250 pixels.
    assert (np.asarray(Image.open(file))[..., 3] > 127).sum() == pytest.approx(28**2, rel=0.25)


def test_a_stretch_is_not_spliced_in_after_its_stops_have_changed(addon, scene, room, by_hand, finish):
    for number in (1, 4, 7):
        addon.api.add_stop(bpy.data.objects[f"{number:04d}.jpg"])
    bpy.ops.roomreel.plan_path()
    task = by_hand(addon.api.plan_stretch, lambda: addon.tasks.latest.doing != "Starting")
    addon.api.remove_stop(0)
    with pytest.raises(addon.api.TourError, match="no key was touched"):
        finish(task)


def test_a_finished_project_plays_as_it_was_until_its_camera_is_changed(addon, scene, tour, built_room, tmp_path):
    project = shutil.copytree(built_room, tmp_path / "finished")
    addon.tasks.start("Path", addon.api.link.run("path", project=project, fps=10, size=(160, 90)))
    board = {"shots": [{"path": "tour", "id": "mine", "start": 1, "seconds": 1, "title": "Lounge"}]}
    (project / "storyboard.json").write_text(json.dumps(board))
    addon.tasks.start("Edit", addon.api.link.run("edit", project=project))
    edit = (project / "tour.json").read_text()
    scene.roomreel.project = str(project / "project.json")
    bpy.ops.roomreel.import_project()
    frames = len(json.loads((project / "paths" / "tour.json").read_text())["samples"])
    assert (tour.size, tour.fps, len(tour.frames)) == ((160, 90), 10, frames)
    assert scene.camera == scene.roomreel.camera and len(scene.roomreel.stops) >= 2

    scene.render.resolution_percentage = 80
    film = addon.api.build_film().result()
    assert (project / "tour.json").read_text() == edit
    assert (film.render.resolution_x, (project / "paths" / "blender.json").exists()) == (128, False)

    before = (project / "storyboard.json").read_text()
    addon.scene.curves.shift(addon.compat.fcurve(scene.camera, "location", 2), (0, 0.05))
    assert "storyboard.edited-1.json" in " ".join(addon.api.build_film().notes)
    bpy.ops.roomreel.build_film()
    assert [file.name for file in project.glob("storyboard.*.json")] == ["storyboard.edited-1.json"]
    assert (project / "storyboard.edited-1.json").read_text() == before
    shots = json.loads((project / "tour.json").read_text())["shots"]
    assert [(shot["id"], shot["path"]) for shot in shots] == [("mine", "tour"), ("blender-1", "blender")]


def test_photos_are_found_again_when_a_moved_project_is_chosen(scene, project, tmp_path):
    scene.roomreel.project = str(moved := project.rename(tmp_path / "moved"))
    image = bpy.data.objects["centred.png"].data.background_images[0].image
    assert (image.filepath, tuple(image.size)) == (str(moved / "photos" / "centred.png"), (320, 240))


def test_a_camera_that_sees_only_black_is_told_of(addon, scene, room):
    scene.camera, scene.frame_end = bpy.data.objects["0001.jpg"], 4
    assert "next to nothing" not in " ".join(addon.api.build_film().notes)
    scene.camera.keyframe_insert("location", frame=2)
    scene.camera.location.z += 500
    scene.camera.keyframe_insert("location", frame=3)
    assert "next to nothing of the home in 2 frames, from frame 3" in " ".join(addon.api.build_film().notes)


def test_a_new_files_cube_is_hidden_and_its_camera_is_not_filmed(room):
    assert not bpy.data.objects["Cube"].visible_get()
    with pytest.raises(RuntimeError, match="Press Plan Path"):
        bpy.ops.roomreel.build_film()
    assert not (room / "storyboard.json").exists()
