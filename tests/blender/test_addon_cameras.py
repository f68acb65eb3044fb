"""A 3D point lands on the same pixel in pycolmap, in Blender and in the backend's frames."""

import json

import bpy
import numpy as np
import pytest
from mathutils import Vector
from PIL import Image

TOLERANCE = 0.1
"""Pixels. Well under 0.5, so that a half-pixel slip in one convention cannot pass."""


def dots(file):
    """The centres of the red, green and blue dots of a picture."""
    weights = np.asarray(Image.open(file).convert("RGB"), float)
    rows, columns = np.mgrid[: weights.shape[0], : weights.shape[1]] + 0.5
    return np.array([[np.average(axis, weights=weights[..., dot]) for axis in (columns, rows)] for dot in range(3)])


def blender_pixels(scene, points):
    """Where Blender's own projection puts points of the home at the current frame."""
    render, depsgraph = scene.render, bpy.context.evaluated_depsgraph_get()
    size = np.array([render.resolution_x, render.resolution_y]) * render.resolution_percentage // 100
    camera = scene.camera.evaluated_get(depsgraph)
    projection = camera.calc_matrix_camera(
        depsgraph, x=size[0], y=size[1], scale_x=render.pixel_aspect_x, scale_y=render.pixel_aspect_y
    )
    clip_from_home = projection @ camera.matrix_world.normalized().inverted() @ scene.roomreel.root.matrix_world
    clip = np.array([clip_from_home @ Vector((*point, 1)) for point in points])
    return (clip[:, :2] / clip[:, 3:] * (1, -1) + 1) / 2 * size


def cycles_dots(scene, points, file):
    """Render a small glowing ball at each point."""
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    for point, colour in zip(points, np.eye(3), strict=True):
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.04, location=point)
        bpy.context.object.parent = scene.roomreel.root
        material = bpy.data.materials["Material"].copy()
        glow = material.node_tree.nodes.new("ShaderNodeEmission")
        glow.inputs["Color"].default_value = (*colour, 1)
        material.node_tree.links.new(glow.outputs[0], material.node_tree.nodes["Material Output"].inputs[0])
        bpy.context.object.data.materials.append(material)
    scene.world, scene.view_settings.view_transform = None, "Raw"
    scene.render.engine, scene.render.dither_intensity, scene.render.filepath = "CYCLES", 0, str(file)
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    bpy.ops.render.render(write_still=True)
    return dots(file)


def move_root(scene):
    root = scene.roomreel.root
    root.location, root.rotation_euler, root.scale = (3, -2, 0.5), (0.2, -0.1, 1.1), (2.5, 2.5, 2.5)


def assert_frames_match_blender(scene, project, points):
    bpy.ops.roomreel.build_film()
    for index, frame in enumerate(range(scene.frame_start, scene.frame_end + 1)):
        scene.frame_set(frame)
        ours = dots(project / "shots" / "blender" / f"{index:05d}.png")
        np.testing.assert_allclose(ours, blender_pixels(scene, points), rtol=0, atol=TOLERANCE)


@pytest.fixture
def camera(scene, project):
    """A camera of the user's own that looks at the dots, in a scene of three frames."""
    scene.camera.location, scene.camera.rotation_euler = (0, -0.5, 1.4), (np.pi / 2, 0.1, 0)
    scene.camera.data.lens = 24
    scene.frame_start, scene.frame_end = 5, 7
    return scene.camera


@pytest.mark.parametrize("photo", ["centred.png", "off-centre.png", "portrait.png"])
def test_pycolmap_blender_and_the_renderer_agree(scene, project, markers, photo, tmp_path):
    move_root(scene)
    bpy.data.objects[photo].select_set(True)
    bpy.ops.roomreel.match_photo()
    scene.frame_end = 1
    bpy.ops.roomreel.build_film()
    for name, pixels in {
        "Blender's projection": blender_pixels(scene, markers["points"]),
        "the backend's frame": dots(project / "shots" / "blender" / "00000.png"),
        "Cycles": cycles_dots(scene, markers["points"], tmp_path / "cycles.png"),
    }.items():
        error = np.linalg.norm(pixels - markers["pixels"][photo], axis=1).max()
        print(f"{photo}: {name} is {error:.4f} px from pycolmap")
        assert error < (0.25 if name == "Cycles" else TOLERANCE), name


@pytest.mark.parametrize("fit", ["AUTO", "HORIZONTAL", "VERTICAL"])
@pytest.mark.parametrize(("size", "aspect"), [((640, 480), (1, 1)), ((480, 640), (1, 1.1)), ((480, 560), (1.4, 1))])
def test_sensor_fit_shift_and_pixel_aspect(scene, project, markers, camera, fit, size, aspect):
    render, scene.frame_end = scene.render, scene.frame_start
    (render.resolution_x, render.resolution_y), (render.pixel_aspect_x, render.pixel_aspect_y) = size, aspect
    render.resolution_percentage = 50
    camera.data.sensor_fit, camera.data.sensor_height = fit, 28
    camera.data.shift_x, camera.data.shift_y = 0.08, -0.05
    assert_frames_match_blender(scene, project, markers["points"])


def test_a_zooming_constrained_camera_under_a_moving_parent_at_29_97_fps(scene, project, markers, camera):
    scene.render.fps, scene.render.fps_base = 30, 1.001
    move_root(scene)
    dolly, target = bpy.data.objects["Light"], bpy.data.objects["Cube"]
    dolly.parent = target.parent = scene.roomreel.root
    dolly.rotation_euler, target.location = (0, 0, 0), (0, 4, 1.4)
    camera.parent, camera.scale = dolly, (1, 2, 3)
    camera.constraints.new("DAMPED_TRACK").target = target
    camera.constraints[0].track_axis = "TRACK_NEGATIVE_Z"
    for frame, x, lens, roll in [(5, -0.6, 22, -0.2), (7, 0.6, 35, 0.3)]:
        dolly.location, camera.data.lens, camera.rotation_euler.y = (x, 0, 0), lens, roll
        for owner, name in [(dolly, "location"), (camera.data, "lens"), (camera, "rotation_euler")]:
            owner.keyframe_insert(name, frame=frame)
    assert_frames_match_blender(scene, project, markers["points"])
    film = scene.roomreel.film.render
    assert (film.fps, film.fps_base) == (30, pytest.approx(1.001))


def test_only_changed_frames_render_again_and_a_change_of_camera_is_a_cut(scene, project, camera):
    def versions():
        bpy.ops.roomreel.build_film()
        return [file.stat().st_mtime_ns for file in sorted(project.glob("shots/blender/*.png"))]

    for frame, camera.location.x in [(5, 0), (7, 0.5)]:
        camera.keyframe_insert("location", frame=frame)
    first = versions()
    for frame, bound in [(5, camera), (7, bpy.data.objects["centred.png"])]:
        scene.timeline_markers.new("", frame=frame).camera = bound
    scene.roomreel.inbetweens = False
    second = versions()
    assert second[:2] == first[:2] and second[2] != first[2]
    shots = json.loads((project / "tour.json").read_text())["shots"]
    assert [(shot["start"], shot["end"]) for shot in shots] == [(0, 2), (2, 3)]
    # Frames that only move in time are not rendered again either.
    scene.frame_start = 6
    assert versions() == second[1:]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda scene: setattr(scene.roomreel.root, "scale", (1, 1, 2)), "Scale it equally"),
        (lambda scene: setattr(scene.roomreel.root, "scale", (-1, 1, 1)), "mirrored"),
        (lambda scene: setattr(scene.camera.data, "type", "ORTHO"), "not a perspective camera"),
        (lambda scene: setattr(scene, "camera", None), "no active camera"),
        (lambda scene: setattr(scene.camera, "hide_viewport", True), "disabled in viewports"),
        (lambda scene: setattr(scene.render, "resolution_x", 321), "even width and height"),
        (lambda scene: bpy.data.objects.remove(scene.roomreel.root), "not in this scene"),
    ],
)
def test_a_view_that_the_backend_cannot_render_is_explained(scene, camera, spoil, words):
    spoil(scene)
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.roomreel.build_film()
    assert scene.frame_current == 1


def test_importing_again_keeps_the_root_and_adds_nothing(scene, project, markers):
    move_root(scene)
    before = set(bpy.data.objects), set(bpy.data.images)
    bpy.ops.roomreel.import_project()
    assert (set(bpy.data.objects), set(bpy.data.images)) == before
    assert scene.roomreel.root.scale.x == 2.5
    mesh = bpy.data.objects["Points"].data
    colours = np.array([item.color_srgb[:3] for item in mesh.color_attributes[0].data])
    order = colours.argmax(axis=0)
    np.testing.assert_allclose(colours[order], np.eye(3), atol=1e-3)
    np.testing.assert_allclose(np.array([vertex.co for vertex in mesh.vertices])[order], markers["points"], atol=1e-6)
    assert tuple(bpy.data.cameras["portrait.png"].background_images[0].image.size) == (240, 320)
