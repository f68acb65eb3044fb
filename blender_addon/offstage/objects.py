"""Renders the artist's objects alone, with alpha, behind a holdout surface at the depth of the splats."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, LayerCollection, Object, Scene
from mathutils import Matrix

from roomreel_protocol import messages as m
from roomreel_protocol.client import Client

from .. import compat, filepaths
from ..scene import axes, staging
from . import launch
from .fingerprint import Fingerprint

_DEPTH_SIDE = 960
"""Of the depth that makes the holdout, at the most."""
_NEAR, _FAR = 0.02, 500.0
"""Metres."""
_INDEX = ".frames.json"


def run(
    scene: Scene, scratch: Path, *, connection: str, device: Any, project: str, path: str, size: list[int],
    first_frame: int, root: str, objects: list[str], folder: str, cache: str,
) -> int:  # fmt: skip
    """See `staging.render`."""
    width, height = size
    target, kept = Path(folder, f"{width}x{height}"), Path(cache, f"{width}x{height}")
    # Until it is whole, the folder stays out of the film.
    if target.exists():
        staging.put_away(target, Path(cache))
    kept.mkdir(parents=True, exist_ok=True)
    made = json.loads((kept / _INDEX).read_text()) if (kept / _INDEX).exists() else {}

    with Client(Path(connection)) as client:
        cameras = client.send(m.ReadPath(project, path, (width, height))).result()
        stage = _Stage(scene, bpy.data.objects[root], [bpy.data.objects[name] for name in objects], cameras.size)
        splats = Path(project, "splats", "scene.ply").stat()
        source, due, states = f"{stage.fingerprint} {splats.st_size} {splats.st_mtime_ns}", {}, []
        for frame, view in enumerate(zip(cameras.world_from_camera, cameras.lens, strict=True)):
            camera = m.Camera(*view, cameras.size)
            states.append(stage.go_to(first_frame + frame, camera))
            if stage.border(camera):
                due[f"{frame:05d}.png"] = _hash(source, states[-1], view[0].round(5), view[1].round(2)), frame, camera
        for file in kept.glob("*.png"):
            if file.name not in due:
                file.unlink()
        todo = [name for name in due if made.get(name) != [due[name][0], (kept / name).exists()]]
        for done, name in enumerate(todo):
            launch.say_progress(done / len(todo))
            key, frame, camera = due[name]
            stage.go_to(first_frame + frame, camera)
            small = _smaller(camera)
            depth = client.send(m.Preview(project, small, device, depth=True)).result().depth
            # A frame that shows none of the objects has no file, and so needs no label.
            if shows := stage.hide_behind(depth, small) and stage.render(scratch / "frame.png"):
                shutil.move(scratch / "frame.png", kept / name)
            else:
                (kept / name).unlink(missing_ok=True)
            made[name] = [key, shows]
            filepaths.write_whole(kept / _INDEX, json.dumps(made))

    made["state"] = _hash(source, *states, Path(project, "paths", f"{path}.json").read_bytes())
    filepaths.write_whole(kept / _INDEX, json.dumps(made))
    for other in list(Path(folder).glob("*x*")):
        if not (other / _INDEX).exists() or json.loads((other / _INDEX).read_text()).get("state") != made["state"]:
            staging.put_away(other, Path(cache))
    target.parent.mkdir(parents=True, exist_ok=True)
    kept.rename(target)
    return len(todo)


class _Stage:
    """The scene, changed so that it renders only the chosen objects, through the backend's cameras."""

    def __init__(self, scene: Scene, root: Object, chosen: list[Object], size: m.Size) -> None:
        self._scene, self._root, self._chosen = scene, root, set(chosen)
        self._lights = [member for member in scene.objects if member.type == "LIGHT" and staging.is_rendered(member)]
        # The objects' boxes come from the viewport's evaluation, so nothing may be hidden from that.
        _reveal((layer := scene.view_layers[0]).layer_collection)
        for member in list(scene.objects):
            if member in self._chosen:
                _hold(member, "hide_viewport", False)
            elif member.type != "LIGHT" and not _is_instanced(member, chosen):
                _hold(member, "hide_render", True)
        layer.update()
        for member in self._chosen.intersection(layer.objects):
            member.hide_set(False, view_layer=layer)
        self._configure()
        scene.frame_set(scene.frame_start)
        self.fingerprint = self._fingerprint()
        scene.render.resolution_x, scene.render.resolution_y = size
        self._camera = scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
        self._holdout = holdout = bpy.data.objects.new("Holdout", bpy.data.meshes.new("Holdout"))
        holdout.is_holdout = True
        for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
            setattr(holdout, f"visible_{ray}", False)
        for member in (self._camera, holdout):
            scene.collection.objects.link(member)

    def go_to(self, frame: int, camera: m.Camera) -> str:
        """Return a hash of where the objects and lights are then."""
        scene = self._scene
        scene.frame_set(frame)
        depsgraph = scene.view_layers[0].depsgraph
        self._world_from_home = np.array(self._root.evaluated_get(depsgraph).matrix_world)
        self._corners = self._boxes(depsgraph)
        scale = float(np.linalg.norm(self._world_from_home[:3, 0]))
        matrix = self._world_from_home @ axes.matrix_from_pose(camera.world_from_camera)
        self._camera.matrix_world = Matrix((matrix / (scale, scale, scale, 1)).tolist())
        axes.Lens.from_pinhole(camera.lens, camera.size).apply(self._camera.data)
        self._camera.data.clip_start, self._camera.data.clip_end = _NEAR * scale, 2 * _FAR * scale
        scene.render.pixel_aspect_x, scene.render.pixel_aspect_y = axes.pixel_aspect(camera.lens)
        placed = [np.array(light.evaluated_get(depsgraph).matrix_world).round(4) for light in self._lights]
        return _hash(self._corners.round(4), self._world_from_home.round(4), *placed)

    def border(self, camera: m.Camera) -> tuple[float, float, float, float] | None:
        """The left, top, right and bottom of what the objects may cover, in shares of the picture."""
        camera_from_world = np.linalg.inv(self._world_from_home @ camera.world_from_camera)
        boxes = self._corners @ camera_from_world[:3, :3].T + camera_from_world[:3, 3]
        lows, highs = [], []
        for corners in boxes[(boxes[..., 2] > _NEAR).any(axis=1)]:
            ahead, behind = corners[corners[:, 2] > _NEAR], corners[corners[:, 2] <= _NEAR]
            # Where the box passes through the near plane.
            share = (ahead[:, None, 2:] - _NEAR) / (ahead[:, None, 2:] - behind[:, 2:])
            seen = np.concatenate([ahead, (ahead[:, None] + share * (behind - ahead[:, None])).reshape(-1, 3)])
            places = (seen[:, :2] / seen[:, 2:] * camera.lens[:2] + camera.lens[2:]) / camera.size
            low, high = (places.min(axis=0) - 0.01).clip(0, 1), (places.max(axis=0) + 0.01).clip(0, 1)
            if (high > low).all():
                lows.append(low)
                highs.append(high)
        self._nearest, self._farthest = boxes[..., 2].min(initial=_FAR), boxes[..., 2].max(initial=0)
        return (*np.min(lows, axis=0).tolist(), *np.max(highs, axis=0).tolist()) if lows else None

    def hide_behind(self, depth: m.Array | None, camera: m.Camera) -> bool:
        """Shape the holdout, with a vertex for each pixel of `depth` within the border. Return whether any may show."""
        assert depth is not None
        left, top, right, bottom = self.border(camera) or (0, 0, 1, 1)
        render = self._scene.render
        render.border_min_x, render.border_max_x = left, right
        render.border_min_y, render.border_max_y = 1 - bottom, 1 - top
        (width, height), (fx, fy, cx, cy) = camera.size, camera.lens
        # One more pixel on each side, so that the surface reaches the picture's edge.
        u, v = (
            np.arange(int(left * width) - 1, right * width + 1),
            np.arange(int(top * height) - 1, bottom * height + 1),
        )
        z = depth[np.ix_(v.clip(0, height - 1).astype(int), u.clip(0, width - 1).astype(int))]
        z = np.where(z > 0, z * (1 + staging.SLACK), _FAR)
        if z.max() < self._nearest:
            return False
        local = np.dstack([(u + 0.5 - cx) / fx * z, (v[:, None] + 0.5 - cy) / fy * z, z])
        grid = np.arange(z.size, dtype=np.int32).reshape(z.shape)
        quads = np.dstack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]]).reshape(-1, 4)
        quads = quads[z.ravel()[quads].min(axis=1) < self._farthest]

        mesh = self._holdout.data
        mesh.clear_geometry()
        mesh.vertices.add(z.size)
        mesh.attributes["position"].data.foreach_set("vector", local.astype(np.float32).ravel())
        mesh.loops.add(quads.size)
        mesh.polygons.add(len(quads))
        mesh.loops.foreach_set("vertex_index", quads.ravel())
        mesh.polygons.foreach_set("loop_start", np.arange(0, quads.size, 4, dtype=np.int32))
        mesh.update(calc_edges=True)
        self._holdout.matrix_world = Matrix((self._world_from_home @ camera.world_from_camera).tolist())
        return True

    def render(self, file: Path) -> bool:
        """Return whether anything shows."""
        self._scene.render.filepath = compat.literal_output_path(str(file))
        bpy.ops.render.render(write_still=True, scene=self._scene.name)
        picture = bpy.data.images.load(str(file))
        picture.pixels.foreach_get(values := np.empty(len(picture.pixels), np.float32))
        bpy.data.images.remove(picture)
        return bool(values[3::4].any())

    def _configure(self) -> None:
        scene, render = self._scene, self._scene.render
        # Markers can switch cameras.
        scene.timeline_markers.clear()
        render.resolution_x = render.resolution_y = render.resolution_percentage = 100
        render.film_transparent = render.use_border = render.use_persistent_data = True
        render.use_crop_to_border = render.use_sequencer = render.use_compositing = render.use_stamp = False
        render.use_motion_blur = render.use_multiview = False
        render.border_min_x = render.border_min_y = render.dither_intensity = 0
        render.border_max_x = render.border_max_y = 1
        render.filepath = ""
        compat.output_images(scene, "PNG")
        render.image_settings.color_mode, render.image_settings.color_depth = "RGBA", "8"

    def _fingerprint(self) -> str:
        scene, fingerprint = self._scene, Fingerprint()
        for data in (scene.render, scene.view_settings, scene.eevee, getattr(scene, "cycles", None), scene.world):
            fingerprint.add(data)
        for member in sorted([*self._chosen, *self._lights], key=lambda member: member.name):
            fingerprint.add(member)
        # Such as an armature, a boolean's cutter, or what a collection instance shows. The list grows meanwhile.
        for member in fingerprint.objects:
            if member.type != "CAMERA":
                fingerprint.add(member)
        return str(fingerprint)

    def _boxes(self, depsgraph: Depsgraph) -> m.Array:
        """The corners (N, 8, 3) in the world of each thing that shows."""
        boxes = []
        for instance in depsgraph.object_instances:
            owner = instance.parent if instance.is_instance else instance.object
            if owner.original in self._chosen and instance.object.type not in (*staging.UNSEEN, "EMPTY"):
                matrix = np.array(instance.matrix_world)
                boxes.append(np.array(instance.object.bound_box) @ matrix[:3, :3].T + matrix[:3, 3])
        return np.reshape(boxes, (-1, 8, 3))


def _reveal(layer: LayerCollection) -> None:
    for child in layer.children:
        child.hide_viewport = child.collection.hide_viewport = False
        _reveal(child)


def _hold(member: Object, name: str, value: bool) -> None:
    """Set a property for all frames."""
    if curve := compat.fcurve(member, name, 0):
        curve.mute = True
    setattr(member, name, value)


def _is_instanced(member: Object, chosen: list[Object]) -> bool:
    """Hiding such an object would hide its instances too."""
    return any(one.instance_collection and member.name in one.instance_collection.all_objects for one in chosen)


def _smaller(camera: m.Camera) -> m.Camera:
    scale = min(1, _DEPTH_SIDE / max(camera.size))
    size = round(camera.size[0] * scale), round(camera.size[1] * scale)
    return m.Camera(camera.world_from_camera, camera.lens * np.tile(np.divide(size, camera.size), 2), size)


def _hash(*parts: Any) -> str:
    """Adding zero mends -0.0."""
    data = ((part + 0.0).tobytes() if isinstance(part, np.ndarray) else ascii(part).encode() for part in parts)
    return hashlib.sha256(b"".join(data)).hexdigest()[:32]
