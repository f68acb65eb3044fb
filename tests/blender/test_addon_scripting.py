"""Scripts in a Blender of their own: the example, and the exit status."""

import json
import shutil
import subprocess
import sys

import bpy

from buildtools.environments import ROOT, interpreter

PHOTOS = ROOT / "backend" / "roomreel" / "sample" / "photos"


def run_script(tmp_path, script, *arguments):
    """In a new process, as `blender --background` with the extension enabled would."""
    start = f"""
import bpy, runpy
bpy.ops.preferences.addon_enable(module="bl_ext.user_default.roomreel")
from bl_ext.user_default.roomreel import api
api.preferences().command, api.preferences().connection_file = {str(interpreter(".venv"))!r}, {str(tmp_path / "none")!r}
"""
    return subprocess.run(
        [sys.executable, "-c", start + script, *arguments], capture_output=True, text=True, timeout=300
    )


def test_the_example_renders_a_list_of_homes_and_fails_if_one_does(addon, scene, tmp_path):
    (tmp_path / "apart").mkdir()
    for name in ("0001.jpg", "0060.jpg"):
        shutil.copy(PHOTOS / name, tmp_path / "apart")
    scene.render.resolution_x, scene.render.resolution_y, scene.render.fps = 160, 90, 6
    bpy.ops.wm.save_as_mainfile(filepath=str(template := tmp_path / "template.blend"))
    rows = ["photos,project,preset,narrate,brand_name", "missing,first,draft,no,", 'apart,Séjour (2),draft,no,"A, B"']
    (tmp_path / "homes.csv").write_bytes("\r\n".join(rows).encode("utf-8-sig"))

    script = f"bpy.ops.wm.open_mainfile(filepath={str(template)!r})\n"
    script += f"runpy.run_path({str(ROOT / 'examples' / 'render_homes.py')!r}, run_name='__main__')"
    ended = run_script(tmp_path, script, tmp_path / "homes.csv")
    assert ended.returncode == 1
    assert "Line 2 of" in ended.stderr and "Line 3 of" not in ended.stderr and "Traceback" not in ended.stderr
    project = tmp_path / "Séjour (2)"
    assert [shot["kind"] for shot in json.loads((project / "tour.json").read_text())["shots"]] == ["photo"] * 2
    assert sorted(file.name for file in project.glob("delivery/*.mp4")) == [
        "film-160x90-branded.mp4",
        "film-160x90-unbranded.mp4",
    ]
    assert (project / "tour.blend").exists()


def test_a_step_that_fails_ends_the_script_with_its_message(addon, tmp_path):
    ended = run_script(tmp_path, "api.make_tour()")
    assert ended.returncode == 1
    assert "TourError: Choose the folder of photos" in ended.stderr
