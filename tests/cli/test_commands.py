"""The installed command, in a process of its own."""

import inspect
import json
import shutil
import signal
import subprocess
import sys
from typing import get_type_hints

import av
import cv2
import pytest

from roomreel import pipeline
from roomreel.batch import batch
from roomreel.cli.arguments import parse
from roomreel.cli.results import _WORDS
from roomreel.core.images import read_image

COMMAND = [sys.executable, "-m", "roomreel"]
PHOTOS = sorted(pipeline.SAMPLE_PHOTOS.glob("*.jpg"))
SHORT_DRAFT = """
import dataclasses, sys
from roomreel.cli.main import main
from roomreel.presets import PRESETS
effort = dataclasses.replace(PRESETS["draft"].effort, steps=1000, longest_side=320, splats=20_000)
PRESETS["draft"] = dataclasses.replace(PRESETS["draft"], effort=effort)
sys.exit(main())
"""


def run(*arguments, cwd=None):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("tour missing -o p", "missing"),
        ("tour empty -o p", "empty"),
        ("tour one -o p --music one/0001.jpg", "0001.jpg has no sound"),
        ("tour one -o p --originals-url example", "originals_url"),
        ("reconstruct one -o p", "one"),
        ("export empty", "project.json"),
        ("tour one -o p --size 641x360", "640x360"),
        ("tour one -o p --size big", "WIDTHxHEIGHT"),
        ("splat empty", "project.json"),
        ("splat empty --seconds -1", "seconds"),
        ("path --keyframes nope.txt -o p", "nope.txt"),
        ("splat p --import nope.ply", "nope.ply"),
        ("splat p --import a --seconds 3", "--seconds does not go with --import"),
        ("splat p --y-down", "--y-down goes only with --export"),
        ("tour one -o p --splats one/0001.jpg", "0001.jpg is not a PLY"),
        ("convert a.ply -o p", ".spz"),
        ("path --keyframes nope.txt", "-o"),
        ("path --keyframes nope.txt -o p --seconds 3", "--seconds"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(tmp_path, arguments, named):
    for folder in ("empty", "one"):
        (tmp_path / folder).mkdir()
    shutil.copy(PHOTOS[0], tmp_path / "one")
    result = run(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1
    assert named in result.stderr
    assert not (tmp_path / "p").exists()


def test_each_stage_prints_one_json_result(project):
    assert "roomreel path" in json.loads(run("render", project, "--json").stdout)["error"]
    assert json.loads(run("path", project, "--method", "spline", "--seconds", "1", "--json").stdout)["frames"] == 30
    rendering = run("render", project, "--frames", "28:", "--size", "64x48", "--json")
    assert json.loads(rendering.stdout)["files"] == ["00028.png", "00029.png"]
    assert "Rendering frames: 100%" in rendering.stderr


def test_help_loads_no_heavy_library():
    imports = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True)
    assert b"tour" in imports.stdout
    assert b"numpy" not in imports.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def loaded_by(*arguments):
    script = "import sys; from roomreel.cli.main import main; assert not main(); print(*sys.modules)"
    ended = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, check=True)
    return set(ended.stdout.decode(errors="replace").split())


def test_a_command_loads_only_its_own_stages_and_no_model_when_all_is_done(project, tmp_path):
    unused = {"torch", "transformers", "scipy.signal", "roomreel.batch"}
    pipeline.path(project)
    assert not loaded_by("path", project) & {*unused, "roomreel.edit", "roomreel.narration", "roomreel.inbetween"}
    pipeline.tour(PHOTOS[0], tmp_path / "one", size=(128, 72))
    assert not loaded_by("tour", PHOTOS[0], "-o", tmp_path / "one") & unused


def test_every_job_loads_and_each_result_that_has_words_is_some_jobs():
    results = [get_type_hints(job)["return"] for job in (*pipeline.JOBS.values(), batch)]
    assert {kind.__name__ for result in results for kind in result.__mro__} >= _WORDS.keys()


def test_photos_become_a_film_through_ctrl_c_at_every_stage(tmp_path):
    (source := tmp_path / "Séjour (2)").mkdir()
    for photo in PHOTOS[:10]:
        shutil.copy(photo, source)
    project = tmp_path / "project"
    command = [sys.executable, "-c", SHORT_DRAFT, "tour", source, "-o", project, "--preset=draft", "--size=320x180"]
    command.append("--no-narration")
    for moment in ("%", "Training splats: 40%", "Rendering the film: 40%"):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
            said = ""
            while moment not in said:
                line = job.stderr.readline()
                assert line, said
                said += line
            job.send_signal(signal.SIGINT)
            rest = job.stderr.read()
        assert job.returncode == 130
        assert "again to resume" in rest
        assert "Traceback" not in rest
        assert not (project / "tour.mp4").exists()
        if "Rendering" in moment:
            assert "Resuming training at step" in said
            assert "Training splats: 0%" not in said
    rendered = (project / "shots/tour/00010.png").stat().st_mtime_ns
    last = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert "Training" not in last.stderr
    assert (project / "shots/tour/00010.png").stat().st_mtime_ns == rendered
    summary = json.loads(last.stdout)
    assert (summary["scene"]["placed"], summary["splats"]["steps"]) == (10, 1000)
    with av.open(project / "tour.mp4") as film:
        assert sum(1 for _ in film.decode(video=0)) == summary["frames"] > 100
    view = pipeline.read_scene(project).views[4]
    assert cv2.PSNR(pipeline.preview(project, view.camera.resized((320, 180))), read_image(view.file, (320, 180))) > 24


@pytest.mark.parametrize(
    ("line", "job", "arguments"),
    [
        (
            "path p --pin a --pin b --hold a=2 --hold b=0.5 --no-level",
            "path",
            {"project": "p", "pin": ["a", "b"], "hold": {"a": 2, "b": 0.5}, "level": False},
        ),
        ("path --keyframes a --fps 2 -o b", "keyframes", {"source": "a", "fps": 2, "output": "b"}),
        ("path p --import a --name n", "import_path", {"project": "p", "source": "a", "name": "n"}),
        ("path p --export a", "export_path", {"project": "p", "output": "a"}),
        ("train path -o w --steps 3 a b", "train_path", {"sources": ["a", "b"], "output": "w", "steps": 3}),
        ("eval path a --project p", "eval_path", {"source": "a", "project": "p"}),
        (
            "tour a -o p --masks all --known-distance x",
            "tour",
            {"source": "a", "project": "p", "masks": "all", "known_distance": "x"},
        ),
        ("splat p --import a --as-is", "import_splats", {"project": "p", "source": "a", "as_is": True}),
        (
            "splat p --export a --y-down --spz-version 3",
            "export_splats",
            {"project": "p", "output": "a", "y_down": True, "spz_version": 3},
        ),
        ("convert a -o b", "convert", {"source": "a", "output": "b"}),
        (
            "tour a -o p --splats s --transform t",
            "tour",
            {"source": "a", "project": "p", "splats": "s", "transform": "t"},
        ),
        ("render p --passes alpha depth", "render", {"project": "p", "passes": ["alpha", "depth"]}),
        ("inbetween a b -o d --light b", "inbetween", {"sources": ["a", "b"], "output": "d", "light": "b"}),
        ("bridge p --generator both", "bridge", {"project": "p", "generator": "both"}),
        (
            "train inbetween a -o w --scratch --no-multiview",
            "train_inbetween",
            {"sources": ["a"], "output": "w", "scratch": True, "multiview": False},
        ),
        ("eval inbetween m --generator guide", "eval_inbetween", {"source": "m", "generators": ["guide"]}),
        ("eval inbetween --photos p --sets 2", "eval_inbetween", {"photos": "p", "sets": 2}),
        (
            "tour a -o p --seconds 45 --no-straighten --leave-out x y --no-narration",
            "tour",
            {"source": "a", "project": "p", "narrate": False}
            | {"wishes": {"seconds": 45, "straighten": False, "leave_out": ["x", "y"]}},
        ),
        ("edit p --size 64x32 --voice", "edit", {"project": "p", "wishes": {"size": (64, 32), "voice": True}}),
        (
            "export p --shape 9:16 1:1 --cut unbranded --timeline",
            "export",
            {"project": "p", "shapes": ["9:16", "1:1"], "cuts": ["unbranded"], "timeline": True},
        ),
        ("edit p --no-brand --no-music", "edit", {"project": "p", "wishes": {"brand": None, "music": None}}),
        ("export p --shape Tall", "export", {"project": "p", "shapes": ["9:16"]}),
        ("gather a -o p", "gather", {"source": "a", "project": "p"}),
        ("demo", "demo", {"project": "demo"}),
    ],
)
def test_a_command_line_becomes_a_call_that_the_pipeline_takes(line, job, arguments):
    assert parse(line.split()) == (job, arguments, False)
    inspect.signature(pipeline.JOBS[job]).bind(**arguments)


def test_a_name_with_spaces_and_no_quotes_gets_a_hint(capsys):
    with pytest.raises(SystemExit):
        parse(["tour", "14", "Rue", "Verte", "-o", "p"])
    assert "Put quotes round" in capsys.readouterr().err
