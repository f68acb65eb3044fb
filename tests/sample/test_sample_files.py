"""The command's files, and the embedded sample that it made."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from sample_home.__main__ import main

EMBEDDED = Path(__file__).parents[2] / "backend" / "roomreel" / "sample"


def test_the_embedded_truth_is_what_the_command_writes(tmp_path):
    main(["-o", str(tmp_path), "--geometry-only"])
    assert {path.name for path in tmp_path.iterdir()} == {"home.json", "plan.png", "poses.txt"}
    assert (tmp_path / "home.json").read_text() == (EMBEDDED / "home.json").read_text()
    assert np.allclose(np.loadtxt(tmp_path / "poses.txt"), np.loadtxt(EMBEDDED / "poses.txt"), atol=1e-5)


def test_the_embedded_photos_match_the_camera_and_fit_the_package():
    home = json.loads((EMBEDDED / "home.json").read_text())
    camera, photos = home["camera"], sorted((EMBEDDED / "photos").iterdir())
    assert [path.name for path in photos] == [photo["name"] for photo in home["photos"]]
    assert len(photos) == len(np.loadtxt(EMBEDDED / "poses.txt"))
    for path in photos:
        with Image.open(path) as image:
            millimetres = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm]
            assert image.size == (camera["width"], camera["height"])
            assert millimetres / 43.27 * np.hypot(*image.size) == pytest.approx(camera["fx"], abs=0.1)
    assert sum(path.stat().st_size for path in EMBEDDED.rglob("*") if path.is_file()) < 7e6


def test_options_reach_the_files(tmp_path):
    main(["-o", str(tmp_path), "--geometry-only", "--seed", "1", "--photos", "7", "--size", "64x48", "--blank-walls"])
    home = json.loads((tmp_path / "home.json").read_text())
    assert (home["seed"], len(home["storeys"]), home["camera"]["cx"]) == (1, 2, 32)
    assert np.loadtxt(tmp_path / "poses.txt").shape == (7, 8)
    assert "picture" not in {solid["kind"] for solid in home["solids"]}


def test_photos_are_never_left_beside_another_homes_truth(tmp_path, capsys):
    command = ["-o", str(tmp_path), "--geometry-only"]
    main(command)
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "0001.jpg").touch()
    main(command)
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--seed", "0"])
    assert "another home" in capsys.readouterr().err
    assert (tmp_path / "home.json").read_text() == (EMBEDDED / "home.json").read_text()


@pytest.mark.parametrize("mistake", [["--size", "960"], ["--seed", "-1"], ["--photos", "1"], ["-o", __file__]])
def test_a_mistake_exits_2_and_names_the_value(tmp_path, capsys, mistake):
    with pytest.raises(SystemExit, match="2"):
        main(["-o", str(tmp_path), "--geometry-only", *mistake])
    assert mistake[1] in capsys.readouterr().err.splitlines()[-1]
