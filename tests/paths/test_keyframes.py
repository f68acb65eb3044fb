import numpy as np
import pytest

from roomreel import pipeline
from roomreel.core.errors import RoomreelError

CLEAN = "1700000000.5 0 0 1.5 0 0 0 1\n1700000001.5 2 0 1.5 0 0 0.7071068 0.7071068\n"


def fill(folder, text):
    (folder / "in.txt").write_bytes(text.encode())
    pipeline.keyframes(folder / "in.txt", folder / "out.txt", fps=2, method="spline")
    return np.loadtxt(folder / "out.txt")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# t x y z qx qy qz qw\n\n" + CLEAN.replace(" ", "\t") + "\n  \n",
        "t,x,y,z,qx,qy,qz,qw\n" + CLEAN.replace(" ", ",") + ",,,,,,,\n",
        CLEAN.replace("0.7071068", "-7.071068e-1").replace(" ", "; "),
    ],
)
def test_poses_are_filled_in_at_the_rate_given(tmp_path, text):
    table = fill(tmp_path, text)
    np.testing.assert_array_equal(table[:, 0] - 1700000000, [0.5, 1, 1.5])
    np.testing.assert_allclose(np.abs(table[1, 1:]), [1, 0, 1.5, 0, 0, np.sin(np.pi / 8), np.cos(np.pi / 8)], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "fewer than 2"),
        ("#N/A 0 0 0 0 0 0 1\n" + CLEAN, "line 1"),
        (CLEAN.replace(".", ","), "line 1: expected 8 numbers with decimal points"),
        (CLEAN + CLEAN, "line 3: time"),
        (CLEAN.replace(" 2 ", " nan "), "line 2"),
        (CLEAN.replace(" 1\n", " 5\n"), "line 1.*unit quaternion"),
        (CLEAN.replace("1700000001.5", "1800000000"), "limit"),
    ],
)
def test_a_bad_file_is_explained_and_nothing_is_written(tmp_path, text, message):
    with pytest.raises(RoomreelError, match=message):
        fill(tmp_path, text)
    assert not (tmp_path / "out.txt").exists()


def test_the_keyframes_are_never_overwritten(tmp_path):
    (tmp_path / "in.txt").write_text(CLEAN)
    with pytest.raises(RoomreelError, match="another file"):
        pipeline.keyframes(tmp_path / "in.txt", tmp_path / "." / "in.txt")
    assert (tmp_path / "in.txt").read_text() == CLEAN


def test_a_last_key_between_frames_is_reached(tmp_path):
    table = fill(tmp_path, CLEAN.replace("1700000001.5", "1700000001.25"))
    np.testing.assert_array_equal(table[:, 0] - 1700000000, [0.5, 1, 1.25])
    assert table[-1, 1] == 2


def test_a_camera_on_a_tripod_stays_there(tmp_path):
    (tmp_path / "in.txt").write_text("0 1 2 1.5 0.5 -0.5 0.5 -0.5\n4 1 2 1.5 0.7071 0 0 -0.7071\n")
    pipeline.keyframes(tmp_path / "in.txt", tmp_path / "out.txt")
    assert np.abs(np.loadtxt(tmp_path / "out.txt")[:, 1:4] - [1, 2, 1.5]).max() < 1e-6
