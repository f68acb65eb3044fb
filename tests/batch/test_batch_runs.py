"""Batches that make real films on this machine."""

import csv
import json
import multiprocessing
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from batch_support import QUICK, make_homes, no_models, pictures  # noqa: F401
from roomreel.batch import batch, local
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.progress import Progress

pytestmark = pytest.mark.usefixtures("no_models")


def table(file, delimiter=","):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def test_one_failure_stops_nothing_and_a_second_run_makes_only_what_is_missing(tmp_path):
    make_homes(tmp_path, "a", "c")
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "cut.jpg").write_text("not a photo")
    (tmp_path / "homes.csv").write_text(
        "input;size;shapes;resolution;seconds;#Agent\na;;;;60;north\nb;;;\nc;96x64;1:1;64\n"
    )
    (tmp_path / "a" / "half.jpg").write_text("not a photo")
    # The command's workers must not import from the folder that it is run in.
    (tmp_path / "pickle.py").write_text("raise SystemExit('imported from the working folder')")
    command = [
        sys.executable,
        "-c",
        "import sys; sys.path.remove(''); from roomreel.cli.main import main; exit(main())",
    ]
    command += ["batch", "homes.csv", "--size", "160x90", "--no-narration"]
    first = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert first.returncode == 1, first.stderr
    assert "2 made, 1 failed" in first.stdout
    rows = table(results := tmp_path / "homes-results.csv", ";")
    assert [(row["row"], row["status"]) for row in rows] == [("2", "made"), ("3", "failed"), ("4", "made")]
    assert "cut.jpg cannot be read" in rows[1]["message"]
    for told in (rows[0]["message"], first.stdout):
        assert "s, not 60" in told and "half.jpg cannot be read" in told
    assert (rows[2]["message"], [row["#agent"] for row in rows]) == ("", ["north", "", ""])
    assert [pictures(rows[k]["film"])[0].shape for k in (0, 2)] == [(90, 160, 3), (64, 96, 3)]
    (square,) = Path(rows[2]["delivery"]).glob("*.mp4")
    assert pictures(square)[0].shape == (64, 64, 3)

    make_homes(tmp_path, "b")
    results.write_text("my own remarks")
    second = subprocess.run([*command, "--json"], cwd=tmp_path, capture_output=True, text=True)
    assert second.returncode == 0, second.stderr
    assert [home["status"] for home in json.loads(second.stdout)["homes"]] == ["up to date", "made", "up to date"]
    assert [file.read_text() for file in tmp_path.glob("homes-results.edited*")] == ["my own remarks"]

    (tmp_path / "homes.csv").write_text("input;size;shapes;resolution\nc;96x64;1:1;80\n")
    assert "1 made" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_a_home_resumes_after_its_worker_dies_and_a_stopped_batch_says_where_it_got(tmp_path):
    homes, others, killed, stop = make_homes(tmp_path / "homes", "a", "b", "c"), psutil.Process().children(), [], []

    def workers():
        found = ((one, one.as_dict(["cmdline"])) for one in psutil.Process().children() if one not in others)
        return [one for one, facts in found if "spawn_main" in str(facts)]  # A dying one has no command line.

    def on_update(update):
        home, _, task = update.task.partition(": ")
        # The first home's worker dies at every try, and the second's once.
        if (home == "1/3 a" and task != "Starting") or (home == "2/3 b" and "film" in task and home not in killed):
            killed.append(home)
            for worker in workers():
                worker.kill()
        elif home == "3/3 c" and not stop:
            stop.append(True)
            with pytest.raises(RoomreelError, match="running already"):
                batch(homes, settings=QUICK)

    with pytest.raises(Cancelled):
        batch(homes, settings=QUICK, retries=1, progress=Progress(on_update, is_cancelled=lambda: bool(stop)))
    rows = table(tmp_path / "homes-results.csv")
    assert [row["status"] for row in rows] == ["failed", "made", "waiting"]
    assert "worker died" in rows[0]["message"]
    assert "2/3 b" in killed
    assert round(len(pictures(rows[1]["film"])) / 30) == int(rows[1]["film_seconds"])
    assert not workers()

    stop.clear()
    with pytest.raises(Cancelled):
        batch(homes, settings=QUICK, progress=Progress(stop.append, is_cancelled=lambda: "Starting" in str(stop)))
    assert table(tmp_path / "homes-results.csv") == [row | {"status": "waiting"} for row in rows]


def test_a_hung_home_is_given_up_and_does_not_hold_up_a_stop(tmp_path, monkeypatch):
    homes, notes, frozen, ask = make_homes(tmp_path / "homes", "a", "b"), [], [], local.Worker.ask

    def hang(worker, *request):
        frozen.append(psutil.Process(worker.process.pid))
        frozen[-1].suspend()
        return ask(worker, *request)

    monkeypatch.setattr(local.Worker, "ask", hang)
    made = batch(homes, settings=QUICK, retries=1, patience=0.005, progress=Progress(on_note=notes.append))
    assert ["no progress for 0.005 minute" in home.message for home in made.homes] == [True, True]
    assert (len(frozen), sum("another resumes it" in note for note in notes)) == (4, 2)

    monkeypatch.setattr(local, "_GRACE", 0.2)
    with pytest.raises(Cancelled):
        batch(homes, settings=QUICK, progress=Progress(is_cancelled=lambda: len(frozen) > 4))
    assert not any(worker.is_running() for worker in frozen)


def test_a_task_for_a_cluster_ends_its_process_only_while_it_is_watched_and_silent():
    script = """
import ctypes, time
from roomreel.batch.cluster import watchdog
with watchdog(2) as progress:
    for _ in range(30):
        progress.update("Working")
        time.sleep(0.1)
time.sleep(2.5)
print("worked", flush=True)
with watchdog(0.1):
    ctypes.PyDLL(None).sleep(60)  # This keeps the GIL.
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, "Timeout" in ended.stderr) == (1, "worked\n", True)


def test_a_script_needs_no_main_guard(tmp_path):
    make_homes(tmp_path / "homes", "a")
    lines = "from roomreel.batch import batch", "print('once')", f"batch('homes', settings={QUICK!r})"
    (tmp_path / "script.py").write_text("\n".join(lines))
    ended = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("once\n", "")
    assert [row["status"] for row in table(tmp_path / "homes-results.csv")] == ["made"]


def test_a_worker_that_is_terminated_prints_no_crash_report(tmp_path, capfd):
    def terminate(update):
        for child in multiprocessing.active_children() if not update.task.endswith("Starting") else ():
            child.terminate()

    made = batch(make_homes(tmp_path / "homes", "a"), settings=QUICK, retries=0, progress=Progress(terminate))
    assert "Terminated" in made.homes[0].message
    assert "SIGTERM" not in capfd.readouterr().err
