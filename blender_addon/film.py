"""Blender's own render of the sequencer to an H.264 file."""

from pathlib import Path

import bpy
from bpy.types import Scene

from . import compat, filepaths, tasks
from .errors import Cancelled, TourError
from .tour import Tour, absolute


def set_output(scene: Scene, project: Path) -> None:
    """The first settings of a film's scene. They are the user's from then on."""
    # The frames are finished sRGB pictures. AgX, the default, would tone-map them a second time.
    scene.view_settings.view_transform = "Standard"
    scene.render.dither_intensity = 0
    scene.render.resolution_percentage = 100
    compat.output_video(scene)
    encoder = scene.render.ffmpeg
    encoder.format, encoder.codec, encoder.constant_rate_factor = "MPEG4", "H264", "PERC_LOSSLESS"
    # Not tour.mp4, which belongs to the backend's encoder.
    filepaths.assign(scene.render, "filepath", project / "blender.mp4")
    scene.render.filepath = compat.literal_output_path(scene.render.filepath)


async def render(tour: Tour) -> Path:
    """Render the film's scene, and return the file."""
    scene = tour.film
    try:
        file = absolute(scene.render.frame_path(frame=scene.frame_start))
        if bpy.app.background:
            tasks.report("Encoding the film")
            bpy.ops.render.render(animation=True, scene=scene.name)
        else:
            await _render_in_window(scene.name, range(scene.frame_start, scene.frame_end + 1))
    except RuntimeError as error:
        raise TourError(f"Blender could not render the film. {str(error).strip()}") from None
    return file


async def _render_in_window(scene_name: str, frames: range) -> None:
    written: list[int] = []

    def on_write(scene: Scene, *_: object) -> None:
        # Called from Blender's render thread, so it does no more than count.
        written.append(scene.frame_current)

    bpy.app.handlers.render_write.append(on_write)
    try:
        _start_render_job(scene_name)
        await tasks.pause()
        while bpy.app.is_job_running("RENDER"):
            tasks.report("Encoding the film (Esc stops it)", len(written) / len(frames))
            await tasks.pause()
    finally:
        bpy.app.handlers.render_write.remove(on_write)
    if not written:
        raise TourError("Blender wrote no frame of the film. Its Info editor says why.")
    if written[-1] + bpy.data.scenes[scene_name].frame_step <= frames[-1]:
        raise Cancelled(f"The render stopped at frame {written[-1]}, so the film is incomplete.")


def _start_render_job(scene_name: str) -> None:
    # The window that Blender would open shows the render of the current scene, not the film's, so it stays empty.
    view = bpy.context.preferences.view
    display, view.render_display_type = view.render_display_type, "NONE"
    try:
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            if "CANCELLED" in bpy.ops.render.render("INVOKE_DEFAULT", animation=True, scene=scene_name):
                raise TourError("Blender is already rendering. Wait for it, then render the film.")
    finally:
        view.render_display_type = display
