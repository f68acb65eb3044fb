"""Starting, finding and losing the backend."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import bpy
import pytest


def backend_pid(addon):
    return addon.tasks.start("Hello", addon.api.link.ask(addon.api.m.Hello())).result().pid


@pytest.fixture
def unconnected(addon, scene, markers):
    addon.api.stop_backend()
    scene.roomreel.project = str(markers["project"])
    yield
    addon.api.stop_backend()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("/no/such/python", "cannot be run"),
        (str(Path(__file__).parent), "not a virtual environment"),
        (sys.prefix, "No module named roomreel"),
        (sys.executable, "No module named roomreel"),
    ],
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


def children(pid):
    """The processes that descend from one. Zombies have no children, and count as gone."""
    found = {int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()}
    return {one for child in found for one in (child, *children(child)) if is_alive(one)}


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def assert_all_end(pids):
    deadline = time.monotonic() + 20
    while any(map(is_alive, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def rendering(addon, scene, project, by_hand):
    """A task that is in the middle of rendering shots."""
    scene.render.resolution_x, scene.render.resolution_y, scene.frame_end = 1280, 720, 600
    return by_hand(addon.api.build_film, lambda: any(project.glob("shots/blender/0*.png")))


@linux_only
def test_a_killed_backend_gives_one_message_leaves_no_process_and_loses_no_frame(
    addon, scene, project, rendering, finish
):
    (server,) = (pid for pid in children(os.getpid()) if b"serve" in Path(f"/proc/{pid}/cmdline").read_bytes())
    workers = children(server)
    os.kill(server, signal.SIGKILL)
    with pytest.raises(addon.api.BackendError, match=r"backend .* has stopped"):
        finish(rendering)
    assert_all_end(workers)
    assert (project / "shots" / "blender" / "00000.png").exists()
    scene.frame_end = 2
    assert addon.api.build_film().result().frame_end == 2


def test_cancel_stops_the_backends_job(addon, rendering):
    assert not bpy.ops.roomreel.plan_path.poll()
    bpy.ops.roomreel.cancel()
    assert isinstance(rendering.error, addon.errors.Cancelled)
    messages, ask = addon.api.m, addon.api.link.ask
    job = addon.tasks.start("List", ask(messages.ListJobs())).result().jobs[-1]
    with pytest.raises(addon.api.BackendError, match="Cancelled"):
        addon.tasks.start("Watch", ask(messages.Watch(job.id)))


def test_a_file_saved_during_a_job_reopens_and_goes_on(addon, scene, tmp_path, rendering):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "tour.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "tour.blend"))
    assert rendering.done and not addon.tasks.busy()
    bpy.context.scene.frame_end = 2
    assert addon.api.build_film().result().frame_end == 2


def test_undo_during_a_job_takes_back_only_the_artists_change(addon, scene, project, by_hand, finish):
    scene.frame_end = 3
    bpy.ops.ed.undo_push(message="Before")
    task = by_hand(addon.api.build_film, (project / "tour.json").exists)
    bpy.data.objects["Light"].location.x = 99
    bpy.ops.ed.undo_push(message="Move")
    bpy.ops.ed.undo()
    assert finish(task) == bpy.context.scene.roomreel.film
    assert bpy.data.objects["Light"].location.x != 99


@linux_only
def test_freeing_memory_ends_the_workers_and_keeps_the_backend(addon, project):
    server = backend_pid(addon)
    before = children(server)
    bpy.ops.roomreel.free_memory()
    assert children(server) < before
    assert backend_pid(addon) == server


def test_the_backends_message_reaches_the_user(scene, tmp_path):
    with pytest.raises(RuntimeError, match="Choose the folder of photos"):
        bpy.ops.roomreel.make_tour()
    (tmp_path / "empty").mkdir()
    with pytest.raises(RuntimeError, match=r"no project in .*empty\. .*Build Home"):
        bpy.ops.roomreel.open_project(filepath=str(tmp_path / "empty"))
    scene.roomreel.source, scene.roomreel.project = str(tmp_path / "empty"), str(tmp_path / "project")
    with pytest.raises(RuntimeError, match="empty") as caught:
        bpy.ops.roomreel.make_tour()
    assert "Traceback" not in str(caught.value)


@linux_only
def test_disabling_the_addon_during_a_delivery_leaves_no_process(addon, scene, project, by_hand):
    scene.frame_end = 60
    by_hand(addon.api.deliver, lambda: addon.tasks.latest.doing == "Rendering the film")
    running = children(os.getpid())
    assert len(running) >= 3
    bpy.ops.preferences.addon_disable(module=addon.__name__)
    try:
        assert not hasattr(bpy.types.Scene, "roomreel")
        assert_all_end(running)
    finally:
        bpy.ops.preferences.addon_enable(module=addon.__name__)
    assert not list(project.glob("delivery/*.mp4"))
    assert bpy.context.scene.roomreel.film.frame_end == 60


def test_the_backends_advice_names_buttons_and_not_commands(addon, scene, project):
    shutil.rmtree(project / "scene")
    with pytest.raises(RuntimeError, match=r"does not exist yet\. Press Build Home first\."):
        bpy.ops.roomreel.import_project()
    shell = "Run 'roomreel path --name a' again, or use --device cpu. Make one with 'roomreel train path'."
    assert addon.backend.advice.for_blender(shell) == (
        "Press Plan Path again, or use the CPU as Device in the add-on's preferences. "
        "Make one with 'roomreel train path'."
    )
