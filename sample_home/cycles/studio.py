"""Set up the Blender scene of a home, and take photos in it."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix
from PIL import Image

from sample_home.boxes import Array
from sample_home.cycles.lighting import add_lights
from sample_home.cycles.meshes import add_meshes, add_object
from sample_home.home import Home
from sample_home.lens import Lens
from sample_home.models.catalogue import model_indoors, model_outdoors
from sample_home.models.garden import GLOW

_OPENCV_FROM_BLENDER = np.diag([1.0, -1.0, -1.0, 1.0])


def build_scene(home: Home, lens: Lens, samples: int) -> None:
    """Replace whatever Blender holds with this home, lit and ready to photograph."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    indoors = model_indoors(home)
    add_meshes("indoors", indoors.patches, ambient=0.11)
    for outside in add_meshes("outdoors", model_outdoors(home).patches, ambient=GLOW):
        # Trees neither shade the rooms nor tint them green.
        outside.visible_shadow = outside.visible_diffuse = False
    add_lights(home.plan, indoors.bulbs)

    scene = bpy.context.scene
    camera = bpy.data.cameras.new("camera")
    camera.sensor_fit, camera.clip_start = "HORIZONTAL", 0.05
    scene.camera = add_object("camera", camera)
    set_camera(lens)
    _configure(scene, samples)


def set_camera(lens: Lens, zoom: float = 1, stops: float = 0) -> None:
    """Use this lens with its focal length times `zoom`, and expose by `stops` more than usual."""
    scene = bpy.context.scene
    scene.camera.data.lens = zoom * lens.focal / lens.width * scene.camera.data.sensor_width
    scene.render.resolution_x, scene.render.resolution_y = lens.width, lens.height
    scene.view_settings.exposure = 0.15 + stops


def photograph(world_from_camera: Array) -> Image.Image:
    scene = bpy.context.scene
    scene.camera.matrix_world = Matrix((world_from_camera @ _OPENCV_FROM_BLENDER).tolist())
    # With one seed, the noise that is left would stick to the screen, and match across photos.
    scene.cycles.seed = int(np.abs(world_from_camera).sum() * 1e4)
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder) / "photo.bmp")
        bpy.ops.render.render(write_still=True)
        with Image.open(scene.render.filepath) as image:
            return image.convert("RGB")


def _configure(scene: bpy.types.Scene, samples: int) -> None:
    render, cycles = scene.render, scene.cycles
    render.engine, render.use_persistent_data = "CYCLES", True
    render.image_settings.file_format, render.dither_intensity = "BMP", 0
    cycles.samples, cycles.use_adaptive_sampling, cycles.filter_width = samples, False, 1.3
    cycles.max_bounces, cycles.diffuse_bounces, cycles.glossy_bounces = 2, 2, 1
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.sample_clamp_indirect = 4
    cycles.use_denoising, cycles.denoiser = True, "OPENIMAGEDENOISE"
    cycles.denoising_input_passes = "RGB_ALBEDO_NORMAL"
    cycles.denoising_prefilter, cycles.denoising_quality = "FAST", "HIGH"
    scene.view_settings.view_transform = "Khronos PBR Neutral"
