"""Turn patches into Blender meshes, one for each material."""

from collections import defaultdict
from collections.abc import Sequence

import bpy
import numpy as np

from sample_home.cycles.materials import TINT, linear, make_material
from sample_home.models.finishes import Finish
from sample_home.models.shapes import Patch


def add_meshes(name: str, patches: Sequence[Patch], ambient: float) -> list[bpy.types.Object]:
    """Link the patches to the scene. Finishes that differ only in colour share a mesh."""
    groups: dict[Finish, list[Patch]] = defaultdict(list)
    for patch in patches:
        groups[patch.finish.tinted("#ffffff")].append(patch)
    objects = []
    for finish, group in groups.items():
        mesh = _mesh(name, group)
        mesh.materials.append(make_material(finish, ambient))
        objects.append(add_object(name, mesh))
    return objects


def add_object(name: str, data: bpy.types.ID) -> bpy.types.Object:
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def _mesh(name: str, patches: Sequence[Patch]) -> bpy.types.Mesh:
    quads, counts, first = [], [], 0
    for patch in patches:
        counts.append(patch.points.size // 3)
        i = first + np.arange(counts[-1]).reshape(patch.points.shape[:-1])
        corners = [i[..., :-1, :-1], i[..., 1:, :-1], i[..., 1:, 1:], i[..., :-1, 1:]]
        quads.append(np.stack(corners, -1).reshape(-1, 4))
        first += counts[-1]
    faces = np.concatenate(quads)
    points = np.concatenate([patch.points.reshape(-1, 3) for patch in patches])
    normals = np.concatenate([patch.normals.reshape(-1, 3) for patch in patches])
    uv = np.concatenate([patch.uv.reshape(-1, 2) for patch in patches])
    tints = np.repeat([linear(patch.finish.colour) for patch in patches], counts, axis=0)

    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points.tolist(), [], faces.tolist(), shade_flat=False)
    mesh.uv_layers.new().data.foreach_set("uv", uv[faces].ravel())
    mesh.color_attributes.new(TINT, "FLOAT_COLOR", "POINT").data.foreach_set("color", tints.ravel())
    mesh.normals_split_custom_set_from_vertices(normals.tolist())
    return mesh
