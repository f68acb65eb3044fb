"""Photos as phones, cameras and file managers leave them."""

import shutil
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps

from roomreel.capture.frames import MAX_FRAMES, jpeg_names
from roomreel.capture.ingest import capture_order, ingest
from roomreel.capture.listing import list_source, natural_key
from roomreel.capture.photos import read_photo
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import SILENT


def picture(seed=0, size=(120, 80)):
    coarse = np.random.default_rng(seed).integers(40, 215, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_LINEAR)


def save(file, seed=0, size=(120, 80), **tags):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: value for name, value in tags.items()})
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture(seed, size)).save(file, exif=exif)


def read(folder):
    return ingest(list_source(folder), folder.with_name("frames"), 1000, SILENT)


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp", ".heic"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_a_photo_is_turned_upright_once(tmp_path, suffix, orientation, turns):
    stored = Image.fromarray(np.rot90(picture(), turns))
    exif = stored.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(tmp_path / f"a{suffix}", exif=exif.tobytes(), quality=95)
    assert difference(read_photo(tmp_path / f"a{suffix}", 60), picture(size=(60, 40))) < 4


@pytest.mark.parametrize("name", ["a.HEIC", "a.JPG", "a.jpeg", "a.png", "a.webp", "a.avif", "a.bmp"])
def test_common_formats_are_read(tmp_path, name):
    Image.fromarray(picture()).save(tmp_path / name, quality=95)
    assert difference(read_photo(tmp_path / name, 1000), picture()) < 3


def test_sixteen_bits_grey_alpha_and_cmyk_become_srgb(tmp_path):
    grey = np.asarray(ImageOps.grayscale(Image.fromarray(picture())))
    cv2.imwrite(str(tmp_path / "colour.tif"), picture()[:, :, ::-1].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "grey.tif"), grey.astype(np.uint16) * 257)
    Image.fromarray(grey).save(tmp_path / "grey.jpg", quality=95)
    Image.fromarray(picture()).convert("CMYK").save(tmp_path / "print.jpg", quality=95)
    Image.fromarray(np.dstack([picture(), np.zeros_like(grey)])).save(tmp_path / "clear.png")
    expected = {"colour.tif": picture(), "print.jpg": picture(), "clear.png": np.full_like(picture(), 255)}
    for name in (*expected, "grey.tif", "grey.jpg"):
        assert difference(read_photo(tmp_path / name, 1000), expected.get(name, np.dstack([grey] * 3))) < 2, name


def test_display_p3_becomes_srgb(tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        [offset] = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    Image.new("RGB", (80, 80), (234, 51, 35)).save(tmp_path / "a.png", icc_profile=bytes(profile))
    assert read_photo(tmp_path / "a.png", 80)[0, 0] == pytest.approx([255, 0, 0], abs=6)


def test_clutter_is_passed_over_and_faulty_photos_are_named(tmp_path):
    source = tmp_path / "in"
    for number in range(1, 5):
        save(source / f"IMG_{number}.jpg", number)
    for name in (".DS_Store", "Thumbs.db", "._IMG_1.jpg", "IMG_1.AAE", "IMG_1.MOV"):
        (source / name).write_bytes(b"not a picture")
    shutil.copy(source / "IMG_2.jpg", source / "IMG_2 copy.jpg")
    (source / "IMG_4.jpg").write_bytes((source / "IMG_4.jpg").read_bytes()[:-400])
    (source / "empty.png").touch()
    save(source / "panorama.jpg", size=(900, 100))
    capture = read(source)
    reasons = {photo.name: photo.reason for photo in capture.left_out}
    assert len(capture.frames) == 3
    assert reasons.keys() == {"IMG_2 copy.jpg", "IMG_4.jpg", "empty.png", "panorama.jpg"}
    assert reasons["IMG_2 copy.jpg"] == "is a duplicate of IMG_2.jpg"
    assert "truncated" in reasons["IMG_4.jpg"]
    assert str(tmp_path) not in str(reasons)


def test_capture_time_goes_before_natural_order(tmp_path):
    names = ["IMG_9999.jpg", "IMG_0001.jpg", "IMG_0002.jpg"]
    for seed, name in enumerate(names):
        save(tmp_path / "timed" / name, seed, DateTimeOriginal="2026:05:01 10:00:00", SubsecTimeOriginal=f"{seed}5")
        save(tmp_path / "plain" / f"IMG_{(2, 10, 100)[seed]}.jpg", seed)
    assert [frame.name for frame in read(tmp_path / "timed").frames] == names
    assert [frame.name for frame in read(tmp_path / "plain").frames] == ["IMG_2.jpg", "IMG_10.jpg", "IMG_100.jpg"]


def test_photos_with_one_name_are_all_kept(tmp_path):
    names = ["hall/1.jpg", "Séjour été (2)/1.jpg", "a.jpg", "a.png", "寝室/IMG (402).jpg"]
    for seed, name in enumerate(names):
        save(tmp_path / "in" / name, seed)
    for frame in (frames := read(tmp_path / "in").frames):
        assert difference(read_photo(tmp_path / "frames" / frame.name, 1000), picture(names.index(frame.origin))) < 3
    assert len(frames) == len(names)


def test_each_lens_and_size_has_its_own_camera(tmp_path):
    for seed, (millimetres, size) in enumerate([(26, (120, 80)), (26, (120, 80)), (13, (120, 80)), (26, (80, 120))]):
        save(tmp_path / "in" / f"{seed}.jpg", seed, size, FocalLengthIn35mmFilm=millimetres)
    frames = read(tmp_path / "in").frames
    assert frames[0].lens == frames[1].lens
    assert len({frame.lens for frame in frames}) == 3
    assert [frame.focal for frame in frames] == pytest.approx(np.array([26, 26, 13, 26]) * 120 / 36)


def test_too_many_photos_are_refused_before_any_is_read(tmp_path):
    for number in range(MAX_FRAMES + 1):
        (tmp_path / f"{number}.jpg").touch()
    with pytest.raises(RoomreelError, match="over the limit"):
        list_source(tmp_path)


@given(st.lists(st.from_regex(r"[aA](-2)?\.(jpg|png|JPG)", fullmatch=True), max_size=8))
def test_jpeg_names_never_collide(names):
    assert len({name.casefold() for name in jpeg_names(names)}) == len(names)


@given(st.lists(st.sampled_from(["", "1", "2", "3"]), max_size=10))
def test_capture_order_sorts_the_timed_and_leaves_the_rest(times):
    order = capture_order(times)
    assert sorted(order) == list(range(len(times)))
    assert [times[k] for k in order if times[k]] == sorted(filter(None, times))
    assert all(order[k] == k for k, time in enumerate(times) if not time)


@given(st.lists(st.integers(0, 10**6)), st.text("ab²٣ _", max_size=3))
def test_natural_order_follows_the_numbers(numbers, prefix):
    files = [Path(f"{prefix}_{number}.jpg") for number in numbers]
    assert sorted(files, key=natural_key) == [Path(f"{prefix}_{number}.jpg") for number in sorted(numbers)]


def test_a_linked_folder_is_named_and_not_followed(tmp_path):
    save(tmp_path / "elsewhere/a.jpg", 9)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/Kitchen").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RoomreelError, match="Kitchen is a link"):
        list_source(tmp_path / "in")
    for seed in range(3):
        save(tmp_path / f"in/{seed}.jpg", seed)
    capture = read(tmp_path / "in")
    assert (len(capture.frames), [one.name for one in capture.left_out]) == (3, ["Kitchen"])


@pytest.mark.parametrize(("name", "fault"), [("a:b/1.jpg", "like a drive"), ("S\udce9jour/1.jpg", "not UTF-8")])
def test_a_name_that_a_project_cannot_hold_is_refused(tmp_path, name, fault):
    save(tmp_path / name)
    with pytest.raises(RoomreelError, match=f"1.jpg .*{fault}.*Rename") as raised:
        list_source(tmp_path, for_scene=False)
    assert str(raised.value).isprintable()
