"""From the sample's living room to a delivered film, with the artist's objects, blurs and in-betweens in it."""

import json

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Matrix, Quaternion, Vector
from PIL import Image

from buildtools.environments import ROOT

SAMPLE = ROOT / "backend" / "roomreel" / "sample"


def users_settings(scene):
    render = scene.render
    return (
        (scene.frame_start, scene.frame_end, scene.view_settings.view_transform),
        (render.resolution_x, render.fps, render.filepath, render.engine, render.image_settings.file_format),
        bpy.data.objects["Camera"].matrix_world.copy(),
    )


def picture(file):
    return np.asarray(Image.open(file), float)


def world_from_sample():
    """The similarity that takes the sample's true cameras onto those in the scene."""
    bpy.context.view_layer.update()
    cameras = [bpy.data.objects[f"{number:04d}.jpg"].matrix_world for number in range(1, 13)]
    truth, found = np.loadtxt(SAMPLE / "poses.txt")[:12], np.array([camera.translation for camera in cameras])
    x, y, z, w = truth[0, 4:]
    turn = cameras[0].to_quaternion() @ Quaternion((0, 1, 0, 0)) @ Quaternion((w, x, y, z)).inverted()
    scale = float(np.linalg.norm(found.std(axis=0)) / np.linalg.norm(truth[:, 1:4].std(axis=0)))
    shift = Vector(found.mean(axis=0)) - scale * (turn @ Vector(truth[:, 1:4].mean(axis=0)))
    return Matrix.LocRotScale(shift, turn, (scale,) * 3)


def glowing_cube(matrix, colour):
    bpy.ops.mesh.primitive_cube_add(size=1)
    cube, material = bpy.context.object, bpy.data.materials["Material"].copy()
    glow = material.node_tree.nodes.new("ShaderNodeEmission")
    glow.inputs["Color"].default_value = (*colour, 1)
    material.node_tree.links.new(glow.outputs[0], material.node_tree.nodes["Material Output"].inputs[0])
    cube.data.materials.append(material)
    cube.matrix_world = matrix
    return cube


@pytest.fixture
def facing_the_sofa(scene, room):
    """Two frames through the first photo's camera, in a home that is moved, turned and scaled. Gives the sofa's box."""
    root = scene.roomreel.root
    root.location, root.rotation_euler.z, root.scale = (4, 1, 0), 0.7, (2, 2, 2)
    scene.camera, scene.frame_end, scene.view_settings.view_transform = bpy.data.objects["0001.jpg"], 2, "Standard"
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 2, False
    (sofa,) = (one for one in json.loads((SAMPLE / "home.json").read_text())["solids"] if one["kind"] == "sofa")
    return np.array(sofa["min"]), np.array(sofa["max"])


def test_make_tour_delivers_the_backends_frames_and_leaves_the_users_scene_alone(addon, scene, room, watch):
    # In a much smaller picture, H.264's halved resolution of colour alone would use up most of what is allowed.
    scene.render.resolution_x, scene.render.resolution_y = 1280, 720
    before = users_settings(scene)
    bpy.ops.roomreel.plan_path()
    scene.frame_preview_start, scene.frame_preview_end = 49, 64
    (file,) = addon.api.make_tour().result()
    film, frames = watch(file), sorted(room.glob("shots/blender/*.png"))
    assert (film["codec"], film["fps"], film["frames"].shape) == ("h264", 24, (16, 720, 1280, 3))
    error = np.abs(film["frames"] - np.array(list(map(picture, frames)))).mean(axis=(1, 2, 3))
    print(f"The film's frames are {error.mean():.2f}/255 from the backend's, and {error.max():.2f} at the most")
    assert error.max() < 2
    # The tour passes where photos were taken, so its frame is like one of them, and not by being grey.
    small = [thumbnail(one) for one in [frames[0], *room.glob("photos/*.jpg")]]
    assert np.corrcoef(small)[0, 1:].max() > 0.7

    camera, rendered = scene.camera, frames[0].stat().st_mtime_ns
    bpy.ops.roomreel.build_film()
    assert (scene.camera, frames[0].stat().st_mtime_ns) == (camera, rendered)
    assert users_settings(scene) == before


def thumbnail(file):
    return np.asarray(Image.open(file).convert("L").resize((32, 18))).ravel()


def test_a_cube_behind_the_sofa_is_hidden_by_it_and_the_shot_is_labelled(addon, scene, room, facing_the_sofa, watch):
    (low, high), placing = facing_the_sofa, world_from_sample()
    middle = (low[1] + high[1]) / 2

    def cube_at(x, y, z, size, colour):
        return glowing_cube(placing @ Matrix.LocRotScale((x, y, z), None, size), colour)

    # A post that rises from behind the sofa's back, a cube that is wholly behind it, and one before it.
    post = cube_at(low[0] + 0.05, middle, 0.65, (0.1, 0.3, 1.3), (1, 0, 1))
    cube_at(low[0] + 0.05, middle + 0.6, 0.3, (0.1, 0.4, 0.4), (1, 0, 0))
    cube_at(high[0] + 0.3, low[1] + 0.2, 0.7, (0.3, 0.3, 0.3), (0, 1, 0))
    (file,) = addon.api.deliver().result()
    film = watch(file)
    frame = film["frames"][0]

    def at(x, y, z):
        across, up, _ = world_to_camera_view(scene, scene.camera, placing @ Vector((x, y, z)))
        return int((1 - up) * 180), int(across * 320)

    def is_like(pixels, colour):
        return np.abs(pixels - colour).max(axis=-1) < 70

    assert is_like(frame[at(low[0] + 0.1, middle, 1.15)], (255, 0, 255))
    assert is_like(frame[at(high[0] + 0.3, low[1] + 0.2, 0.7)], (0, 255, 0))
    assert not is_like(frame[at(low[0] + 0.1, middle, 0.7)[0] :], (255, 0, 255)).any()
    assert not is_like(frame, (255, 0, 0)).any()
    assert "staged" in str(film["tags"]).lower()
    assert len(addon.film.strips.with_role(scene.roomreel.film, "label")) == 1

    staged = room / "shots" / "blender" / "staging" / "320x180" / "00000.png"
    version = staged.stat().st_mtime_ns
    bpy.ops.object.select_all(action="DESELECT")
    bpy.ops.roomreel.build_film()
    assert staged.stat().st_mtime_ns == version
    post.data.materials[0].node_tree.nodes["Emission"].inputs["Color"].default_value = (0, 1, 1, 1)
    bpy.ops.roomreel.build_film()
    assert is_like(picture(staged)[at(low[0] + 0.1, middle, 1.15)][:3], (0, 255, 255))

    bpy.data.batch_remove(addon.scene.staging.members(addon.tour.Tour.from_scene(scene)))
    bpy.ops.roomreel.build_film()
    assert not addon.film.strips.with_role(scene.roomreel.film, "label")


def test_an_object_stays_on_its_spot_in_a_tall_film(addon, scene, room, facing_the_sofa, watch):
    _, high = facing_the_sofa
    glowing_cube(world_from_sample() @ Matrix.LocRotScale((high[0] + 0.5, 2.6, 1.2), None, (0.1,) * 3), (0, 1, 0))
    scene.roomreel.shapes = {"SCENE", "TALL"}
    sights = []
    for file, size in zip(addon.api.deliver().result(), [(320, 180), (180, 320)], strict=True):
        rows, columns = np.nonzero(np.abs(watch(file)["frames"][0] - (0, 255, 0)).max(axis=2) < 70)
        path = addon.tasks.start("Read", addon.api.link.ask(addon.api.m.ReadPath(str(room), "blender", size))).result()
        sights.append((np.array([columns.mean(), rows.mean()]) + 0.5 - path.lens[0, 2:]) / path.lens[0, :2])
    np.testing.assert_allclose(*sights, atol=0.006)
    assert sorted(folder.name for folder in room.glob("shots/blender/staging/*")) == ["180x320", "320x180"]


def test_a_blur_box_blurs_what_is_in_it(addon, scene, room, facing_the_sofa, watch):
    low, high = facing_the_sofa
    box = addon.api.add_blur_box(world_from_sample() @ Vector((low + high) / 2), high - low + 0.3)
    box.rotation_euler = (
        world_from_sample().to_quaternion() @ scene.roomreel.root.matrix_world.to_quaternion().inverted()
    ).to_euler()
    (file,) = addon.api.deliver().result()
    change = np.abs(watch(file)["frames"][0] - picture(room / "shots" / "blender" / "00000.png")).mean(axis=2)
    assert change[80:110, 100:160].mean() > 3 * change[:, 260:].mean()
    # The box is in the project, so another file gets it too.
    where = box.location.copy()
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.ops.roomreel.open_project(filepath=str(room))
    assert (bpy.data.objects["Blur box-1"].location - where).length < 1e-3


def test_an_in_between_of_a_photo_and_a_strip_joins_the_film_with_its_label(addon, scene, room, facing_the_sofa, watch):
    scene.render.fps = 4
    film = addon.api.build_film().result()
    own = addon.compat.strips(film.sequence_editor).new_image("Mine", str(room / "photos" / "0004.jpg"), 12, 1)
    addon.api.add_inbetween([bpy.data.objects["0002.jpg"], own], light=1)
    shots = json.loads((room / "tour.json").read_text())["shots"]
    assert [(shot["kind"], shot.get("light")) for shot in shots] == [("reconstructed", None), ("generated", "0004.jpg")]
    strips = addon.film.strips
    (label,), (_, between) = strips.with_role(film, "label"), strips.with_role(film, "shot")
    assert set(strips.frames(label)) >= set(strips.frames(between))
    with pytest.raises(addon.api.TourError, match="is not a photo"):
        addon.api.add_inbetween([between, between])
