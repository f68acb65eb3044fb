"""Starting, finding and losing the backend."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import bpy
import pytest


def backend_pid(addon):
    return addon.tasks.start("Hello", addon.backend.ask(addon.backend.m.Hello())).result().pid


@pytest.fixture
def unconnected(addon, scene, markers):
    addon.api.stop_backend()
    scene.roomreel.project = str(markers["project"])
    yield
    addon.api.stop_backend()


@pytest.mark.parametrize(
    ("command", "words"), [("/no/such/python", "cannot be run"), (sys.executable, "No module named roomreel")]
)
def test_a_backend_that_cannot_start_says_why_and_what_to_set(addon, unconnected, command, words):
    addon.api.preferences().command = command
    with pytest.raises(RuntimeError, match=f"{words}.*preferences"):
        bpy.ops.roomreel.import_project()


def test_a_running_backend_is_found_and_left_running(addon, unconnected):
    preferences = addon.api.preferences()
    command = [preferences.command, "-m", "roomreel", "serve", "--connection-file", preferences.connection_file]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None and not Path(preferences.connection_file).exists():
                time.sleep(0.05)
            preferences.command = "/no/such/python"
            assert backend_pid(addon) == server.pid
            bpy.ops.roomreel.stop_backend()
            assert server.poll() is None
        finally:
            server.terminate()


def test_a_backend_that_dies_in_a_job_gives_one_message_and_the_next_step_starts_another(addon, scene, project):
    pid, tour = backend_pid(addon), addon.tour.Tour.from_scene(scene)
    scene.render.resolution_x, scene.render.resolution_y = 1920, 1080
    # The task is stepped by hand, as a window's timer does it.
    addon.tasks.latest = task = addon.api.Task("Render", addon.api.render_shots.work(tour))
    while not task.done and not any(project.glob("shots/blender/0*.png")):
        task.advance()
    os.kill(pid, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
    killed = time.monotonic()
    while not task.done:
        task.advance()
    assert time.monotonic() - killed < 2
    with pytest.raises(addon.api.BackendError, match=r"backend .* has stopped"):
        task.result()
    assert backend_pid(addon) != pid


def test_cancel_stops_the_backends_job(addon, scene, project):
    scene.frame_end = 5000
    addon.tasks.latest = task = addon.api.Task("Render", addon.api.render_shots.work(addon.tour.Tour.from_scene(scene)))
    while not task.done and not any(project.glob("shots/blender/0*.png")):
        task.advance()
    assert not bpy.ops.roomreel.plan_path.poll()
    bpy.ops.roomreel.cancel()
    assert isinstance(task.error, addon.errors.Cancelled)
    messages = addon.backend.m
    job = addon.tasks.start("List", addon.backend.ask(messages.ListJobs())).result().jobs[-1]
    with pytest.raises(addon.api.BackendError, match="Cancelled"):
        addon.tasks.start("Watch", addon.backend.ask(messages.Watch(job.id)))


def test_the_backends_message_reaches_the_user(scene, tmp_path):
    with pytest.raises(RuntimeError, match="Choose the folder of photos"):
        bpy.ops.roomreel.make_tour()
    (tmp_path / "empty").mkdir()
    scene.roomreel.source, scene.roomreel.project = str(tmp_path / "empty"), str(tmp_path / "project")
    with pytest.raises(RuntimeError, match="empty") as caught:
        bpy.ops.roomreel.make_tour()
    assert "Traceback" not in str(caught.value)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_disabling_the_addon_ends_its_backend(addon, scene):
    pid = backend_pid(addon)
    bpy.ops.preferences.addon_disable(module=addon.__name__)
    try:
        assert not hasattr(bpy.types.Scene, "roomreel")
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    finally:
        bpy.ops.preferences.addon_enable(module=addon.__name__)
