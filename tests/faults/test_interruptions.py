"""A tour that is killed, or runs out of disk or memory, at each stage, and then ends as one that never was."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import held_server
import psutil
import pytest

from batch_support import no_models, pictures, wait_until  # noqa: F401
from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.core.files import content_hash
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.edit.delivery.video import write_h264
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel_protocol import messages as m
from roomreel_protocol.client import Client
from roomreel_protocol.errors import BackendUnavailable, RequestFailed

resource = pytest.importorskip("resource")

SETTINGS = {"preset": "draft", "size": (96, 54), "device": "cpu"}
STAGES = [
    *("Reading photos", "Measuring depth", "Planning the path", "Training splats"),
    *("Writing the narration", "Rendering the film"),
]
CLIENT = """
import sys
from pathlib import Path
from roomreel_protocol.client import Client
Client(Path(sys.argv[1])).run("tour", source=sys.argv[2], project=sys.argv[3], **{settings})
"""


@pytest.fixture(scope="module")
def walk(tmp_path_factory, no_models):  # noqa: F811
    """Ten photos, and beside them the project of an undisturbed tour."""
    source = tmp_path_factory.mktemp("walk") / "photos"
    for photo in sorted(pipeline.SAMPLE_PHOTOS.glob("*.jpg"))[:10]:
        write_image(source / photo.name, read_image(photo, (480, 270)))
    with pytest.MonkeyPatch.context() as patch:
        held_server.shorten(patch.setitem, patch.setattr)
        assert pipeline.tour(source, source.with_name("calm"), **SETTINGS).path
        yield source


def assert_ends_as_if_undisturbed(walk, project):
    """To the bit, which is more than a difference of 0.2 dB would ask."""
    pipeline.tour(walk, project, **SETTINGS)
    for part in ("photos", "scene/sparse", "splats/scene.ply", "paths", "tour.json", "tour.mp4"):
        assert content_hash(project / part) == content_hash(walk.with_name("calm") / part), part
    assert not list(project.rglob("*.edited-*"))


@contextmanager
def full_disk():
    """Yields a function that fills it: from then on, no file can grow past a few bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_killing_the_client_the_worker_and_the_server_at_each_stage(walk, tmp_path):
    project, file, hold = tmp_path / "project", tmp_path / "connection.json", tmp_path / "hold"
    reached, tour = hold.with_suffix(".reached"), m.Submit("tour", {"source": walk, "project": project, **SETTINGS})
    serve = [sys.executable, held_server.__file__, "serve", "--connection-file", file, "--parent-pid", str(os.getpid())]
    notes = []

    def running_job(client):
        wait_until(reached.exists)
        (job,) = [job for job in client.send(m.ListJobs()).result().jobs if job.state == "running"]
        return job

    for stage in STAGES:
        hold.write_text(stage)
        reached.unlink(missing_ok=True)
        with subprocess.Popen(serve, stdout=subprocess.PIPE, env=os.environ | {"HOLD": str(hold)}) as server:
            try:
                server.stdout.readline()
                with subprocess.Popen(
                    [sys.executable, "-c", CLIENT.format(settings=SETTINGS), file, walk, project]
                ) as c:
                    try:
                        wait_until(lambda: reached.exists() or c.poll() is not None)
                    finally:
                        c.kill()
                assert reached.exists(), stage
                with Client(file) as client:
                    watch = client.send(m.Watch((job := running_job(client)).id))
                    with pytest.raises(RoomreelError, match="Another job is working"):
                        pipeline.tour(walk, project, **SETTINGS)
                    psutil.Process(job.worker_pid).kill()
                    with pytest.raises(RequestFailed, match=r"worker died.*again to resume"):
                        watch.result()

                    reached.unlink()
                    again = client.send(tour, notes.append)
                    wait_until(lambda: client.poll() or reached.exists() or again.done)  # noqa: B023
                    running_job(client)
                    server.kill()
                    with pytest.raises(BackendUnavailable, match=r"has stopped.*finished work is kept"):
                        again.result()
            finally:
                server.kill()
                server.communicate(timeout=30)  # Its output closes once its worker has gone too.
        pipeline.read_settings(project)
    assert any("Resuming training at step" in getattr(note, "text", "") for note in notes)
    assert_ends_as_if_undisturbed(walk, project)


def test_the_disk_filling_at_each_stage(walk, tmp_path):
    for stage in [*STAGES[:2], "Writing the scene", "Writing the report", *STAGES[2:]]:
        with pytest.raises(RoomreelError, match=r"project cannot be written.*Make room"), full_disk() as fill:
            progress = Progress(lambda update: fill() if update.task == stage else None)  # noqa: B023
            pipeline.tour(walk, tmp_path / "project", **SETTINGS, progress=progress)
        assert not list(tmp_path.rglob(".partial-*"))
        pipeline.read_settings(tmp_path / "project")
    assert_ends_as_if_undisturbed(walk, tmp_path / "project")


def test_a_full_disk_is_not_taken_for_a_damaged_video(walk, tmp_path):
    write_h264(video := tmp_path / "walk.mp4", map(read_image, sorted(walk.iterdir())), (480, 270), 2)
    calm, limits = pipeline.gather(video, tmp_path / "calm"), resource.getrlimit(resource.RLIMIT_FSIZE)
    # The pictures do not fit, and the small record of what was read would.
    with pytest.raises(RoomreelError, match="Make room"), full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
        pipeline.gather(video, tmp_path / "project")
    assert pipeline.gather(video, tmp_path / "project") == calm


def test_a_failed_encode_keeps_the_last_film_and_old_drafts_are_cleared(walk, tmp_path):
    project = shutil.copytree(walk.with_name("calm"), tmp_path / "project")
    for name in ("shots/tour/.partial-old.png", "paths/.partial-new.json"):
        (project / name).touch()
    os.utime(project / "shots/tour/.partial-old.png", (0, 0))
    pipeline.edit(project, wishes={"seconds": 5})
    with pytest.raises(RoomreelError, match="Make room"), full_disk() as fill:
        pipeline.encode(project, progress=Progress(lambda update: fill() if update.fraction == 1 else None))
    assert len(pictures(project / "tour.mp4")) == len(pictures(walk.with_name("calm") / "tour.mp4"))
    assert [file.name for file in project.rglob(".partial-*")] == [".partial-new.json"]


def test_running_out_of_memory_in_training_and_in_rendering(walk, tmp_path, monkeypatch):
    """The GPU's error is simulated, in the rasteriser's place."""
    import torch

    for stage, method, error, words in [
        ("Training splats", "backward", torch.OutOfMemoryError("CUDA out of memory."), r"GPU ran out.*--device cpu"),
        ("Rendering the film", "picture", MemoryError(), "machine ran out of memory"),
    ]:

        def fail(*_, error=error):
            raise error

        def on_update(update, stage=stage, method=method, fail=fail):
            if update.task == stage and update.fraction > 0.5:
                monkeypatch.setattr(CpuRasteriser, method, fail)

        with pytest.raises(RoomreelError, match=words):
            pipeline.tour(walk, tmp_path / "project", **SETTINGS, progress=Progress(on_update))
        monkeypatch.undo()
    assert_ends_as_if_undisturbed(walk, tmp_path / "project")


def test_running_out_of_memory_in_planning_gives_no_film_of_photos(walk, tmp_path):
    def on_update(update):
        if update.task == "Planning the path":
            raise MemoryError

    with pytest.raises(RoomreelError, match="machine ran out of memory"):
        pipeline.tour(walk, tmp_path / "project", **SETTINGS, progress=Progress(on_update))
    assert not (tmp_path / "project" / "tour.mp4").exists()


def test_no_link_in_a_project_leads_a_job_to_write_outside_it(walk, tmp_path):
    calm, refused = walk.with_name("calm"), 0
    parts = [path.relative_to(calm) for path in calm.rglob("*") if path.suffix not in (".png", ".jpg")]
    for part in [*parts, Path("shots/tour/00000.png"), Path("delivery"), Path("added"), Path("tour-originals")]:
        project, outside = shutil.copytree(calm, tmp_path / "project"), tmp_path / "outside"
        outside.mkdir()
        if (project / part).exists():
            (project / part).rename(outside / "theirs")
        (project / part).symlink_to(outside / "theirs")
        before = {path: path.stat().st_mtime_ns for path in (outside, *outside.rglob("*"))}
        with pytest.raises(RoomreelError, match="through a link"):
            pipeline.tour(walk, project, **SETTINGS | {"size": (64, 36)})
            pytest.fail(f"The link at {part} was let through")
        if part.parts[0] == "paths":  # Planning takes no lock.
            try:
                pipeline.path(project, method="spline", seconds=1)
            except RoomreelError:
                refused += 1
        assert {path: path.stat().st_mtime_ns for path in (outside, *outside.rglob("*"))} == before, part
        shutil.rmtree(project)
        shutil.rmtree(outside)
    assert refused


def test_a_pipe_in_a_project_is_refused_and_a_link_of_the_users_own_is_not(project):
    (project / "my shoot").symlink_to(project.parent)
    pipeline.edit(project)
    os.mkfifo(project / "privacy.json")
    with pytest.raises(RoomreelError, match="neither a file nor a folder"):
        pipeline.edit(project)
