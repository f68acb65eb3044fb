"""The reconstruction's points as a mesh of coloured vertices, drawn as dots."""

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object

from roomreel_protocol.messages import Array

from . import compat

_COLOUR = "Color"
_RADIUS_METRES = 0.012


def fill(mesh: Mesh, positions: Array, colours: Array) -> None:
    """Replace the mesh's vertices with `positions` (N, 3), in 8-bit sRGB `colours` (N, 3)."""
    mesh.clear_geometry()
    mesh.vertices.add(len(positions))
    mesh.attributes["position"].data.foreach_set("vector", positions.astype(np.float32).ravel())
    rgba = np.ones((len(colours), 4), np.float32)
    rgba[:, :3] = colours / 255
    mesh.color_attributes.new(_COLOUR, "BYTE_COLOR", "POINT").data.foreach_set("color_srgb", rgba.ravel())
    mesh.update()


def display_as_points(cloud: Object) -> None:
    """Bare vertices show neither size nor colour. The dots are a guide, so they stay out of the user's renders."""
    tree = bpy.data.node_groups.new("Roomreel Points", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeMeshToPoints", "GeometryNodeSetMaterial", "NodeGroupOutput")
    nodes = [tree.nodes.new(kind) for kind in kinds]
    for index in range(1, len(nodes)):
        nodes[index].location.x = 200 * index
        tree.links.new(nodes[index - 1].outputs[0], nodes[index].inputs[0])
    nodes[1].inputs["Radius"].default_value = _RADIUS_METRES
    nodes[2].inputs["Material"].default_value = _material()
    cloud.modifiers.new("Points", "NODES").node_group = tree
    cloud.hide_render = True


def _material() -> Material:
    material = compat.new_node_material("Roomreel Points")
    nodes = material.node_tree.nodes
    nodes.clear()
    colour, output = nodes.new("ShaderNodeAttribute"), nodes.new("ShaderNodeOutputMaterial")
    colour.attribute_name, colour.location.x = _COLOUR, -200
    material.node_tree.links.new(colour.outputs["Color"], output.inputs["Surface"])
    return material
