"""Turn a finish into a Cycles material."""

from functools import cache

import bpy
import numpy as np

from sample_home.models.finishes import Finish, Texture
from sample_home.models.textures import rgb

TINT = "tint"  # the colour attribute that holds each vertex's finish colour


@cache
def linear(colour: str) -> tuple[float, ...]:
    """Linear RGBA for an sRGB colour."""
    c = rgb(colour)
    return (*np.where(c < 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4).tolist(), 1.0)


def shader_tree(owner: bpy.types.Material | bpy.types.World) -> bpy.types.NodeTree:
    """The owner's default node tree, which Blender 4 makes only on request."""
    if owner.node_tree is None:
        owner.use_nodes = True
    return owner.node_tree


def make_material(finish: Finish, ambient: float) -> bpy.types.Material:
    """Every surface glows by `ambient`: a noiseless stand-in for the bounces not traced."""
    material = bpy.data.materials.new("finish")
    material.cycles.emission_sampling = "NONE"
    tree = shader_tree(material)
    tint = tree.nodes.new("ShaderNodeVertexColor")
    tint.layer_name = TINT
    colour = tint.outputs["Color"]
    if finish.texture:
        image = tree.nodes.new("ShaderNodeTexImage")
        image.image, image.extension = _image(finish.texture), "MIRROR"
        product = tree.nodes.new("ShaderNodeVectorMath")
        product.operation = "MULTIPLY"
        tree.links.new(colour, product.inputs[0])
        tree.links.new(image.outputs["Color"], product.inputs[1])
        colour = product.outputs["Vector"]
    inputs = tree.nodes["Principled BSDF"].inputs
    tree.links.new(colour, inputs["Base Color"])
    tree.links.new(colour, inputs["Emission Color"])
    inputs["Emission Strength"].default_value = ambient + finish.glow
    inputs["Roughness"].default_value = finish.roughness
    inputs["Metallic"].default_value = float(finish.metallic)
    inputs["Specular IOR Level"].default_value = 0.35 if finish.roughness < 1 else 0
    return material


def _image(texture: Texture) -> bpy.types.Image:
    painted = texture.paint().convert("RGBA")
    image = bpy.data.images.new("texture", *painted.size)
    bottom_row_first = np.asarray(painted, dtype=np.float32)[::-1] / 255
    image.pixels.foreach_set(bottom_row_first.ravel())
    image.pack()
    return image
