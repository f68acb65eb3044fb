"""Pointing the user's editors at the home, its camera and its frames."""

import contextlib
from collections.abc import Iterator

import bpy
import numpy as np
from bpy.types import Area, Region, Window
from mathutils import Euler

from ..scene import home
from ..tour import Tour


def areas(kind: str, tour: Tour | None = None) -> Iterator[tuple[Window, Area]]:
    """The editors of a kind, in the windows that show the tour's scene if one is given."""
    for window in () if bpy.app.background else bpy.context.window_manager.windows:
        if tour is None or window.scene == tour.scene:
            yield from ((window, area) for area in window.screen.areas if area.type == kind)


def region_of(area: Area, kind: str) -> Region:
    return next(region for region in area.regions if region.type == kind)


def show_sidebars(kind: str) -> None:
    """Open the Roomreel tab in the editors of a kind."""

    def choose_tab() -> None:
        for _, area in areas(kind):
            with contextlib.suppress(AttributeError, TypeError):
                region_of(area, "UI").active_panel_category = "Roomreel"
            area.tag_redraw()

    for _, area in areas(kind):
        area.spaces.active.show_region_ui = True
    # Until a sidebar has been drawn once, it has no tabs.
    bpy.app.timers.register(choose_tab, first_interval=0.2)


def look_from_above(tour: Tour, area: Area) -> None:
    tour.scene.view_layers[0].update()
    space, root = area.spaces.active, tour.root.matrix_world
    places = [camera.matrix_world.translation for camera in home.photo_cameras(tour).values()] or [root.translation]
    view, space.use_local_camera = space.region_3d, False
    view.view_perspective, view.view_location = "PERSP", (np.min(places, axis=0) + np.max(places, axis=0)) / 2
    view.view_rotation = root.to_quaternion() @ Euler((0.7, 0, 0.4)).to_quaternion()
    view.view_distance = 1.3 * np.linalg.norm(np.ptp(places, axis=0)) + 7 * root.median_scale


def look_through_camera(tour: Tour, area: Area) -> None:
    """With the whole frame in sight, clear of the toolbar and the sidebar."""
    view, window = area.spaces.active.region_3d, region_of(area, "WINDOW")
    left, right = (region_of(area, kind).width for kind in ("TOOLS", "UI"))
    frame = np.divide(tour.size, tour.size[0]) * window.width
    share = 0.94 * min((window.width - left - right) / frame[0], 0.85 * window.height / frame[1])
    # The inverse of Blender's own scale of zoom.
    view.view_perspective, view.view_camera_zoom = "CAMERA", (np.sqrt(4 * share) - np.sqrt(2)) * 50
    view.view_camera_offset = (right - left) / window.width / (4 * share), 0


def welcome(tour: Tour) -> None:
    """Show a home that has just been imported for the first time."""
    for _, area in areas("VIEW_3D", tour):
        # A dashed line from the root to every photo would hide the home.
        area.spaces.active.overlay.show_relationship_lines = False
        look_from_above(tour, area)
    # So would the cube of a new file, which stands in the middle of it.
    cube = tour.scene.objects.get("Cube")
    untouched = cube and cube.type == "MESH" and len(cube.data.vertices) == 8 and cube.matrix_world.is_identity
    if untouched and not bpy.data.filepath:
        cube.hide_set(True, view_layer=tour.scene.view_layers[0])


def fit_timelines(tour: Tour) -> None:
    for window, area in areas("DOPESHEET_EDITOR", tour):
        with bpy.context.temp_override(window=window, area=area, region=region_of(area, "WINDOW")):
            if bpy.ops.anim.scene_range_frame.poll():
                bpy.ops.anim.scene_range_frame()
