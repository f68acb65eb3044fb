"""`roomreel inbetween`, in-betweens in a film, and `roomreel eval inbetween`."""

import json

import av
import cv2
import numpy as np
import pytest
from guide_support import END, OTHER_ROOM, START, between, picture, saved
from PIL import Image

from benchmarks.reconstruct_rooms import pose
from roomreel import pipeline
from roomreel.cli.main import main
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.files import content_hash
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.pace import calm_seconds

TURNED = pose((1.0, 0.3, 1.45), -8)


@pytest.fixture(autouse=True)
def no_models(monkeypatch):
    monkeypatch.setenv("ROOMREEL_DETECTOR", "")
    monkeypatch.setenv("ROOMREEL_DEPTH_MODEL", "")


@pytest.fixture
def photos(tmp_path):
    return [saved(tmp_path / "Séjour (1).jpg", START), saved(tmp_path / "家.png", TURNED)]


def decoded(file):
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def test_the_command_writes_15_frames_a_gap_and_cuts_where_it_cannot_join(photos, tmp_path, capsys):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(picture(TURNED))).save(sideways := tmp_path / "phone.HEIC.jpg", exif=exif)
    write_image(wall := tmp_path / "wall.png", np.full((200, 300, 3), 180, np.uint8))
    out = tmp_path / "out"
    assert main(["inbetween", *map(str, (photos[0], sideways, wall)), "-o", str(out), "--light", "2", "--json"]) == 0
    printed = capsys.readouterr()
    joined, refused = json.loads(printed.out)["gaps"]
    assert joined["files"] == sorted(file.name for file in (out / "frames").iterdir())
    assert (len(joined["files"]), len(decoded(out / "inbetween.mp4")), joined["light"]) == (15, 15, str(sideways))
    assert (refused["files"], refused["refused"]) == ([], "too little in them matches")
    assert cv2.PSNR(read_image(out / "frames" / "00003.png"), picture(between(START, TURNED, 0.25))) > 25


def test_photos_that_cannot_be_joined_give_one_message_and_no_files(photos, tmp_path):
    other = saved(tmp_path / "other.jpg", END, boxes=OTHER_ROOM)
    with pytest.raises(RoomreelError, match=r"other\.jpg cannot be joined"):
        pipeline.inbetween([photos[0], other], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_second_run_replaces_only_its_own_files_and_a_cancelled_one_nothing(photos, tmp_path):
    out, tasks = tmp_path / "out", []
    pipeline.inbetween(photos, out, count=3, size=(101, 75))
    before = content_hash(out)
    stop = Progress(
        on_update=lambda update: tasks.append(update.task), is_cancelled=lambda: "Encoding the clip" in tasks
    )
    with pytest.raises(Cancelled):
        pipeline.inbetween(photos, out, count=2, progress=stop)
    assert content_hash(out) == before
    pipeline.inbetween(photos, out, count=1)
    assert [file.name for file in (out / "frames").iterdir()] == ["00000.png"]
    (out / "frames" / "00000.png").write_bytes(b"painted")
    with pytest.raises(RoomreelError, match="work of yours"):
        pipeline.inbetween(photos, out)
    assert (out / "frames" / "00000.png").read_bytes() == b"painted"


def test_bad_input_is_named(photos, tmp_path):
    (broken := tmp_path / "broken.jpg").write_bytes(photos[0].read_bytes()[:900])
    for sources, options, message in (
        (photos[:1], {}, "2 to 5 photos"),
        (photos * 3, {}, "2 to 5 photos"),
        ([photos[0], broken], {}, r"broken\.jpg cannot be read"),
        ([photos[0], tmp_path], {}, "is a folder"),
        ([photos[0], tmp_path / "gone.jpg"], {}, "does not exist"),
        (photos, {"light": 3}, "none of the photos"),
        (photos, {"weights": broken}, "uses no weights"),
        (photos, {"output": broken}, "is a file"),
    ):
        with pytest.raises(RoomreelError, match=message):
            pipeline.inbetween(sources, **{"output": tmp_path / "out"} | options)


def test_a_depth_model_is_used_where_one_loads(tmp_path, monkeypatch, tiny_depth_model):
    """This one says nothing useful, so its guess has to be turned down."""
    monkeypatch.setenv("ROOMREEL_DEPTH_MODEL", str(tiny_depth_model))
    notes, files = [], [saved(tmp_path / "a.png", START), saved(tmp_path / "b.png", END)]
    pipeline.inbetween(files, tmp_path, count=1, masks="off", progress=Progress(on_note=notes.append))
    assert not any("Depth comes from" in note for note in notes)
    assert cv2.PSNR(read_image(tmp_path / "frames" / "00000.png"), picture(between(START, END, 0.5))) > 20


def cut_path(project, first, second):
    """Nine frames at rest on each of two photos."""
    cameras = [pipeline.read_scene(project).views[k].camera for k in (first, second)]
    poses = np.repeat([camera.world_from_camera for camera in cameras], 9, axis=0)
    pipeline.write_path(project, "tour", CameraPath(8, (160, 96), poses, np.tile(cameras[0].lens, (18, 1)), (9,)))
    return poses


def test_a_cut_gets_in_betweens_at_the_tours_pace_until_the_path_changes(project):
    poses = cut_path(project, 2, 5)
    [made] = pipeline.bridge(project).bridges
    assert (made.end - made.start) / 8 == pytest.approx(max(calm_seconds(poses[:1], poses[-1:])[0] + 1.5, 3), rel=0.15)
    timeline = pipeline.edit(project)
    shots = json.loads((project / "tour.json").read_text())["shots"]
    assert [(s["kind"], s.get("generator")) for s in shots] == [
        ("reconstructed", None),
        ("generated", "guide"),
        ("reconstructed", None),
    ]
    assert pipeline.encode(project).frames == timeline.frames == len(film := decoded(project / "tour.mp4"))
    ends = [read_image(project / "shots" / name) for name in ("tour/00008.png", "tour-between/00000.png")]
    assert cv2.PSNR(*ends) > 25
    assert len(film) > 18 + 16

    cut_path(project, 2, 6)
    assert pipeline.encode(project).frames == 15


def test_a_cut_that_cannot_be_joined_stays_a_dissolve(project):
    write_image(project / "photos" / "06.jpg", np.full((96, 160, 3), 180, np.uint8))
    cut_path(project, 2, 5)
    assert "stays a dissolve" in pipeline.bridge(project).refused[0]
    assert [shot.dissolve for shot in pipeline.edit(project).shots] == [0, 3]


def test_moves_are_scored_and_a_failed_one_as_a_cross_fade(tmp_path, capsys):
    for k, share in enumerate((0, 0.5, 1)):
        saved(tmp_path / "turn" / f"{k}.png", between(START, TURNED, share))
        write_image(tmp_path / "wall" / f"{k}.png", np.full((80, 80, 3), 100 + k**2, np.uint8))
    scored = pipeline.eval_inbetween(tmp_path, generators=["guide"]).fidelity
    turn, wall = scored.moves
    assert turn.scores["guide"].psnr > turn.scores["optical flow"].psnr + 3
    assert (wall.joined, wall.scores["guide"]) == (False, wall.scores["cross-fade"])


def test_the_downstream_tests_run_on_a_set_of_photos(tmp_path, capsys):
    for k in range(3):
        saved(tmp_path / f"{k}.png", between(pose((2, 0.7, 1.2), -25), pose((2.4, -0.7, 1.7), 15), k / 2), focal=256)
    line = f"eval inbetween --photos {tmp_path} --sets 1 --count 3 --seconds 0.2"
    assert main(line.split()) == 0
    printed = capsys.readouterr().out
    assert "1 of 1 gaps joined, 1 sets with splats" in printed
    assert all(float(figure) > 12 for figure in printed.split("Splats' PSNR")[1].split()[:2])
