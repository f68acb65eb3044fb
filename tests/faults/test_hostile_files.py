"""Seeded fuzzing of the readers, and files that lie. Splat files and the codec are fuzzed beside their other tests."""

import json
import random
import re
import shutil
import struct
import time
import zlib

import pycolmap
import pytest

from batch_support import make_homes, no_models  # noqa: F401
from roomreel import pipeline
from roomreel.batch import batch
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.files import read_document
from roomreel.core.images import read_image
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.edit.timeline import Timeline
from roomreel.narration.facts import read_facts
from roomreel.narration.script import read_script
from roomreel.paths.diffuser.walks import read_walks
from roomreel.paths.nerfstudio import read_nerfstudio
from roomreel.scene.imports import find_import
from roomreel.scene.scale import KnownDistance
from roomreel.scene.space import FreeSpace

pytestmark = pytest.mark.usefixtures("no_models")

ODD = [
    *(b"", b"0", b"-1", b"1e999", b"1e300", b"NaN", b"9" * 30, b"null", b"[]", b"{}", b'""', b'"', b"\0", b"\xff"),
    *(b"../x", b",", b";", b"\n", b"~x", b"x" * 300, b"\\ud800", "²".encode()),
]


def garbled(whole, rng):
    """With a word replaced, a byte changed, a stretch doubled, or the end cut off."""
    at, to = sorted(rng.choices(range(min(len(whole), 1500)), k=2))
    word = rng.choice(list(re.finditer(rb"[\w.+-]+", whole[:1500])))
    replaced = whole[: word.start()] + rng.choice(ODD) + whole[word.end() :]
    return rng.choice(
        [*[replaced] * 4, whole[:at] + rng.randbytes(1) + whole[at + 1 :], whole[:to] + whole[at:], whole[:to]]
    )


@pytest.fixture(scope="module")
def files(small_project, tmp_path_factory, no_models):  # noqa: F811
    root = shutil.copytree(small_project, tmp_path_factory.mktemp("fuzz") / "project")
    pipeline.path(root, method="spline", seconds=1, fps=4, size=(64, 48))
    pipeline.edit(root, wishes={"leave_out": ["12.jpg"]})
    pipeline.export_path(root, root / "poses.txt")
    pipeline.export_path(root, root / "viewer.json")
    make_homes(root / "homes", "a")
    rows = [f"{t}00000 1 1 .5 .5 0 0 1 0 0 {t} 0 1 0 0 0 0 1 0" for t in range(1, 9)]
    pose = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    frames = [{"file_path": f"photos/0{n}.jpg", "transform_matrix": pose} for n in (1, 2, 3)]
    for name, text in {
        "homes.csv": 'input,output,size,fps,shapes,known_distance,voice\nhomes/a,x,64x48,"2,5",16:09,camera=1.6,no\n',
        "estate.txt": "\n".join(["https://example.com/walk", *rows]),
        "facts.txt": "Kitchen: new in 2024\n- A garden of 40 m2\n",
        "distance.txt": "hall.jpg:210,95:215,610=2.03",
        "transforms.json": json.dumps({"fl_x": 110, "w": 160, "h": 96, "k1": 0, "frames": frames}),
        "narration/script.json": '{"cues": [{"id": "a", "start": 0, "end": 2, "text": "Hello."}]}',
    }.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return root


READERS = {
    "homes.csv": lambda root, file: batch(file, check=True),
    "poses.txt": lambda root, file: read_walks(file),
    "estate.txt": lambda root, file: read_walks(file),
    "viewer.json": lambda root, file: read_nerfstudio(file),
    "transforms.json": lambda root, file: find_import(file),
    "facts.txt": lambda root, file: read_facts(file),
    "distance.txt": lambda root, file: KnownDistance.parse(file.read_text("latin-1")),
    "project.json": lambda root, file: pipeline.read_path(root, "tour"),
    "paths/tour.json": lambda root, file: pipeline.read_path(root, "tour").cameras(),
    "storyboard.json": lambda root, file: pipeline.read_settings(root),
    "privacy.json": lambda root, file: pipeline.read_settings(root),
    "tour.json": lambda root, file: read_document(file, Timeline).frames,
    "narration/script.json": lambda root, file: read_script(Project(root)),
    "scene/space.safetensors": lambda root, file: FreeSpace.from_project(Project(root)),
}


@pytest.mark.parametrize("name", READERS)
def test_a_garbled_file_is_read_or_refused_with_a_message(files, name):
    file, rng, refused = files / name, random.Random(name), 0
    whole = file.read_bytes()
    READERS[name](files, file)
    try:
        for _ in range(300):
            file.write_bytes(content := garbled(whole, rng))
            try:
                READERS[name](files, file)
            except RoomreelError:
                refused += 1
            except Exception as error:
                error.add_note(repr(content[:600]))
                raise
    finally:
        file.write_bytes(whole)
    assert refused


def png_claiming(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000))) + chunk(b"IEND", b"")


def refused_at_once(words, read):
    """In processor time, which a busy machine does not stretch."""
    start = time.process_time()
    with pytest.raises(RoomreelError, match=words):
        read()
    assert time.process_time() - start < 1


def test_an_image_past_the_limit_is_refused_at_once(tmp_path):
    (file := tmp_path / "huge.png").write_bytes(png_claiming(100_000))
    refused_at_once(r"huge.png.*limit", lambda: pipeline.gather(file, tmp_path / "project"))
    refused_at_once(r"huge.png.*limit", lambda: read_image(file))


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
def test_a_cloud_that_claims_a_billion_points_is_refused_at_once(project, form):
    properties = "".join(
        f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz", "red", "green", "blue")
    )
    (project / "scene/dense.ply").write_text(
        f"ply\nformat {form} 1.0\nelement vertex {10**9}\n{properties}end_header\n"
    )
    refused_at_once("dense.ply", lambda: pipeline.read_scene(project).dense)


@pytest.mark.parametrize("name", ["cameras.bin", "images.bin", "points3D.bin", "frames.bin", "rigs.bin"])
def test_a_colmap_file_that_is_cut_or_claims_a_billion_records_is_refused_at_once(project, name):
    whole = (file := project / "scene/sparse" / name).read_bytes()
    for content in (struct.pack("<Q", 10**9) + whole[8:], whole[: len(whole) // 2 + 1]):
        file.write_bytes(content)
        refused_at_once("not a whole COLMAP model", lambda: pipeline.read_scene(project))
        refused_at_once("not a whole COLMAP model", lambda: find_import(project / "scene"))


@pytest.mark.parametrize("name", ["../../../../escaped.jpg", "/escaped.jpg", "..\\escaped.jpg"])
def test_a_photos_name_cannot_lead_out_of_the_project(project, name):
    model = pycolmap.Reconstruction(project / "scene/sparse")
    model.image(1).name = name
    model.write(project / "scene/sparse")
    refused_at_once("leads out", lambda: pipeline.read_scene(project))


def test_the_record_of_a_stopped_job_cannot_lead_out_of_the_project(tmp_path):
    source, stopped = make_homes(tmp_path, "a") / "a", lambda: any(tmp_path.rglob("capture.json"))
    with pytest.raises(Cancelled):
        pipeline.gather(source, tmp_path / "project", progress=Progress(is_cancelled=stopped))
    (record,) = tmp_path.rglob("capture.json")
    record.write_text(record.read_text().replace('"name": "', '"name": "../../../../../../'))
    refused_at_once("leads out", lambda: pipeline.gather(source, tmp_path / "project"))


def test_no_reader_of_ours_can_run_what_a_file_holds():
    risky = r"\b(pickle|joblib|marshal|yaml)\.loads?\(|torch\.(jit\.)?load\(|(?<![.\w])(eval|exec)\(|shell=True"
    risky += r"|(allow_pickle|trust_remote_code)=True"
    sources = list(pipeline.SAMPLE_PHOTOS.parents[1].rglob("*.py"))
    assert len(sources) > 100
    assert [file for file in sources if re.search(risky, file.read_text("utf-8"))] == []
