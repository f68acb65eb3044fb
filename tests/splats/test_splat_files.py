import contextlib
import gzip
import json
import struct
import time
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from plyfile import PlyData, PlyElement
from scipy.special import expit

import oracle
from roomreel import pipeline
from roomreel.core.errors import RoomreelError
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.choice import check_splats, read_splats, write_splats
from roomreel.splats.formats.ply import read_ply, write_ply
from roomreel.splats.formats.spz import zstd
from roomreel.splats.gaussians import Gaussians


@given(seed=st.integers(0, 10**6), degree=st.integers(0, 3), order=st.sampled_from("<>"), text=st.booleans())
def test_a_ply_reads_back_in_any_property_order_and_encoding(tmp_path_factory, seed, degree, order, text):
    file, (rows, _) = tmp_path_factory.mktemp("ply") / "a.ply", oracle.random_scene(seed, 20, degree, (32, 32))
    write_ply(file, Gaussians(rows))
    table = PlyData.read(file, mmap=False)["vertex"].data
    names = np.random.default_rng(seed).permutation(table.dtype.names).tolist()
    shuffled = np.rec.fromarrays([*(table[name] for name in names), table["x"]], names=[*names, "nx"])
    PlyData([PlyElement.describe(shuffled, "vertex")], text=text, byte_order=order).write(file)
    np.testing.assert_array_equal(read_splats(file).rows, rows)


def test_the_file_lists_reds_coefficients_before_greens(tmp_path):
    rows = np.zeros((1, layout.row_width(1)), np.float32)
    rows[:, layout.sh_columns(1)] = 10, 20, 30, 11, 21, 31, 12, 22, 32
    write_ply(tmp_path / "a.ply", Gaussians(rows))
    (splat,) = PlyData.read(tmp_path / "a.ply")["vertex"].data
    assert [splat[f"f_rest_{i}"] for i in range(9)] == [10, 11, 12, 20, 21, 22, 30, 31, 32]


def test_a_plain_point_cloud_is_told_apart(tmp_path):
    cloud = np.zeros(3, [(name, "f4") for name in ("x", "y", "z", "red", "green", "blue")])
    PlyData([PlyElement.describe(cloud, "vertex")]).write(tmp_path / "cloud.ply")
    with pytest.raises(RoomreelError, match=r"cloud\.ply.*plain points"):
        check_splats(tmp_path / "cloud.ply")


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:30], lambda b: b"", lambda b: b.replace(b" 6000", b" 1000000000", 1)]
)
def test_a_damaged_ply_is_named(project, damage):
    file = project / "splats" / "scene.ply"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(RoomreelError, match=r"scene\.ply is not a whole"):
        read_ply(file)
    with pytest.raises(RoomreelError, match=r"scene\.ply is not a"):
        check_splats(file)


def some_splats(seed=0, degree=1, count=300):
    rows, _ = oracle.random_scene(seed, count, degree, (32, 32))
    rows[:, layout.BASE_COLOUR] = rows[:, layout.BASE_COLOUR].clip(-1.7, 1.7)
    rows[:, layout.BLOCK :] = rows[:, layout.BLOCK :].clip(-0.9, 0.9)
    return Gaussians(rows)


def same_turns(a, b):
    """The least cosine between two sets of quaternions, whatever their lengths and signs."""
    return (np.abs((a * b).sum(axis=1)) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min()


@given(
    seed=st.integers(0, 10**6),
    degree=st.integers(0, 3),
    kind=st.sampled_from([(".splat", None), (".spz", 2), (".spz", 3), (".SPZ", 4)]),
)
def test_a_packed_file_reads_back_within_its_steps(tmp_path_factory, seed, degree, kind):
    (suffix, version), splats = kind, some_splats(seed, degree)
    write_splats(file := tmp_path_factory.mktemp("packed") / f"a{suffix}", splats, version)
    back, rows = read_splats(file.rename(file.with_suffix(".ply")) if version else file).rows, splats.rows
    assert back.shape[1] == layout.row_width(degree if version else 0)
    for columns, step in ((layout.MEAN, 1 / 4096), (layout.LOG_SCALE, 1 / 16), (layout.BASE_COLOUR, 0.027)):
        np.testing.assert_allclose(back[:, columns], rows[:, columns], atol=0.51 * step)
    np.testing.assert_allclose(*(expit(one[:, layout.LOGIT_OPACITY]) for one in (back, rows)), atol=0.51 / 255)
    np.testing.assert_allclose(back[:, layout.BLOCK :], rows[:, layout.BLOCK : back.shape[1]], atol=0.51 / 8)
    assert same_turns(back[:, layout.WXYZ], rows[:, layout.WXYZ]) > (0.99 if version == 2 else 0.9999)


def spz(version, position, rotation, degree=1, flags=0, count=1, extension=b""):
    """One splat, laid out by the specification."""
    header = struct.pack("<4sIIBBBB", b"NGSP", version, count, degree, 4, flags, 0)
    harmonics = bytes([192] * 3 * degree * (degree + 2))
    return gzip.compress(header + position + bytes([51, 255, 0, 128, 160, 144, 128]) + rotation + harmonics + extension)


FIXED = b"".join(value.to_bytes(3, "little", signed=True) for value in (16, 32, -48))


@pytest.mark.parametrize(
    "content",
    [
        spz(1, np.float16([1, 2, -3]).tobytes(), bytes([128, 204, 128])),
        spz(2, FIXED, bytes([128, 204, 128])),
        spz(3, FIXED, struct.pack("<I", 3 << 30 | 434 << 10)),
    ],
    ids="123",
)
def test_an_spz_has_y_up_and_z_back(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    (row,) = read_splats(tmp_path / "a").rows
    np.testing.assert_allclose(row[:6], [1, -2, 3, 0, -1, -2])
    assert same_turns(row[None, layout.WXYZ], np.array([[0, 0.8, 0, 0.6]])) > 0.9999  # Half a turn about x after it.
    assert expit(row[layout.LOGIT_OPACITY]) == pytest.approx(0.2)
    np.testing.assert_allclose(row[layout.BASE_COLOUR], [10 / 3, -10 / 3, 0], atol=0.02)
    np.testing.assert_allclose(row[layout.sh_columns(1)], [-0.5] * 6 + [0.5] * 3)


@pytest.mark.parametrize(("axes", "position"), [(6, [1, 2, -3]), (8, [1, -2, -3]), (12, [1, 3, 2])])
def test_an_spz_may_name_other_axes_and_have_a_fourth_degree(tmp_path, axes, position):
    extensions = struct.pack("<II3xIII", 0x12340001, 3, 0xADBE0003, 4, axes)
    (tmp_path / "a.spz").write_bytes(spz(3, FIXED, bytes([0, 0, 0, 192]), degree=4, flags=2, extension=extensions))
    splats = read_splats(tmp_path / "a.spz")
    assert splats.degree == 3
    np.testing.assert_allclose(splats.rows[0, layout.MEAN], position)


def test_a_far_splat_coarsens_an_spz_and_does_not_wrap(tmp_path):
    splats = some_splats()
    splats.rows[0, 0] = -9000
    write_splats(tmp_path / "a.spz", splats)
    np.testing.assert_allclose(read_splats(tmp_path / "a.spz").rows[:, :3], splats.rows[:, :3], atol=1e-3)
    splats.rows[0, 0] = 1e7
    with pytest.raises(RoomreelError, match="Write a PLY"):
        write_splats(tmp_path / "a.spz", splats)


@pytest.mark.parametrize("colour_ranges", [False, True])
def test_a_compressed_ply_spans_each_chunks_ranges(tmp_path, colour_ranges):
    axes = ["x", "y", "z", "scale_x", "scale_y", "scale_z", *"rgb" * colour_ranges]
    ends = {f"{end}_{axis}": np.float32(v) for axis in axes for end, v in (("min", [0, 0.25]), ("max", [1, 0.75]))}
    words = {
        "packed_position": 2047 << 21 | 1023 << 11,
        "packed_rotation": 2 << 30 | 946 << 20 | 512 << 10 | 512,
        "packed_scale": 2047,
        "packed_color": 0xFF00FF33,
    }
    elements = {
        "chunk": ends,
        "vertex": {name: np.full(257, word, np.uint32) for name, word in words.items()},
        "sh": {f"f_rest_{i}": np.full(257, 255 * (i < 3), np.uint8) for i in range(9)},
    }
    tables = {name: np.rec.fromarrays(list(one.values()), names=list(one)) for name, one in elements.items()}
    PlyData([PlyElement.describe(table, name) for name, table in tables.items()]).write(tmp_path / "a.ply")
    *_, before, row = read_splats(tmp_path / "a.ply").rows
    np.testing.assert_allclose(before[:6], [1, 1, 0, 0, 0, 1])
    np.testing.assert_allclose(row[:10], [0.75, 0.75, 0.25, 0.25, 0.25, 0.75, 0.6, 0, 0.8, 0], atol=0.002)
    colour = row[layout.BASE_COLOUR] * layout.SH_0 + 0.5
    np.testing.assert_allclose(colour, [0.75, 0.25, 0.75] if colour_ranges else [1, 0, 1], atol=1e-6)
    np.testing.assert_allclose(row[layout.sh_columns(1)], [4, -4, -4] * 3)


def write_sog(folder, version=2, **changes):
    """Three equal splats, laid out by the specification."""
    folder.mkdir()
    pixels = {"l": (255, 0, 0, 255), "u": (255, 0, 128, 255), "s": (0, 51, 255, 255), "q": (236, 128, 128, 254)}
    for name, pixel in {**pixels, "c": (255, 0, 51, 51), "n": (65, 0, 0, 255)}.items():
        Image.new("RGBA", (2, 2), pixel).save(folder / f"{name}.webp", lossless=True, exact=True)
    palette = np.zeros((2, 192, 3), np.uint8)
    palette[1, 3:6] = np.arange(9).reshape(3, 3)
    Image.fromarray(palette).save(folder / "p.webp", lossless=True)
    scale = {"codebook": (np.arange(256) / 255).tolist()} if version == 2 else {"mins": 0, "maxs": 1}
    meta = {
        **({"version": 2, "count": 3} if version == 2 else {}),
        "means": {"shape": [3, 3], "mins": [-1] * 3, "maxs": [1] * 3, "files": ["l.webp", "u.webp"]},
        "scales": {**scale, "files": ["s.webp"]},
        "quats": {"files": ["q.webp"]},
        "sh0": {**scale, "files": ["c.webp"]},
        "shN": {**scale, "files": ["p.webp", "n.webp"]},
    }
    (folder / "meta.json").write_text(json.dumps(meta | changes))
    return folder


def bundle(folder, inside=""):
    with zipfile.ZipFile(file := folder.with_suffix(".sog"), "w", zipfile.ZIP_DEFLATED) as archive:
        for member in folder.iterdir():
            archive.write(member, inside + member.name)
    return file


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("form", [lambda f: f, lambda f: f / "meta.json", bundle, lambda f: bundle(f, "inner/")])
def test_a_sog_reads_from_a_folder_or_a_bundle(tmp_path, version, form):
    rows = read_splats(form(write_sog(tmp_path / "sog", version))).rows
    opacity = 0.2 if version == 1 else np.log(0.25)
    expected = [np.e - 1, 1 - np.e, 0, 0, 0.2, 1, 0.6, 0, 0.8, 0, opacity, 1, 0, 0.2]
    np.testing.assert_allclose(rows[:, :14], [expected] * 3, atol=0.004)
    np.testing.assert_allclose(rows[2, layout.sh_columns(1)] * 255, np.arange(9), atol=1e-4)


@pytest.mark.parametrize("name", ["../q.webp", "..\\q.webp", "{outside}", "link.webp"])
def test_a_sog_reads_nothing_outside_its_folder(tmp_path, name):
    folder = write_sog(tmp_path / "sog", quats={"files": [name.format(outside=tmp_path / "q.webp")]})
    (folder / "link.webp").symlink_to((folder / "q.webp").rename(tmp_path / "q.webp"))
    with pytest.raises(RoomreelError, match="leads out of its folder"):
        read_splats(folder)


def zstd_bomb(folder):
    frame = zstd.compress(bytes(60_000_000))
    header = struct.pack("<4sIIBBBBI12xQQ", b"NGSP", 4, 1, 0, 12, 0, 1, 32, len(frame), 60_000_000)
    return saved(folder, header + frame)


def zip_bomb(folder):
    (write_sog(folder / "sog") / "l.webp").write_bytes(bytes(60_000_000))
    return bundle(folder / "sog")


def picture_bomb(folder):
    Image.new("1", (6000, 6000)).save(write_sog(folder / "sog") / "l.webp", "PNG")
    return folder / "sog"


def saved(folder, content):
    (folder / "a").write_bytes(content)
    return folder / "a"


MESH = b"ply\nformat ascii 1.0\nelement face 1000000000\nproperty list uchar int vertex_indices\nend_header\n"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda f: saved(f, spz(3, FIXED, bytes(4), count=10**9)), "the limit is 20,000,000"),
        (lambda f: saved(f, spz(3, FIXED, bytes(4), count=10**7)), "10,000,000 splats in"),
        (lambda f: saved(f, spz(9, FIXED, bytes(4))), "version 9"),
        (lambda f: saved(f, gzip.compress(bytes(60_000_000), 1)), "gzip archive"),
        (lambda f: saved(f, MESH), "plain points or a mesh"),
        (lambda f: saved(f, b""), "is not a PLY"),
        (lambda f: write_sog(f / "sog", count=10**9), "the limit is"),
        (lambda f: write_sog(f / "sog", count=5), "does not fit"),
        (lambda f: write_sog(f / "sog", quats={"files": ["gone.webp"]}), "gone.webp is missing"),
        (lambda f: write_sog(f / "sog", quats=None), "quats"),
        (zstd_bomb, "shorter than its header"),
        (zip_bomb, "l.webp is not a whole"),
        (picture_bomb, "6000x6000"),
    ],
)
def test_a_false_or_swollen_file_is_refused_at_little_cost(tmp_path, make, message):
    file, start = make(tmp_path), time.process_time()
    tracemalloc.start()
    try:
        with pytest.raises(RoomreelError, match=message):
            read_splats(file)
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()
    assert time.process_time() - start < 2


@given(seed=st.integers(0, 10**6), name=st.sampled_from(["a.ply", "a.splat", "3.spz", "4.spz", "a.sog"]))
def test_a_cut_file_is_named_and_a_garbled_one_never_crashes(tmp_path_factory, seed, name):
    file, rng = tmp_path_factory.mktemp("damaged") / name, np.random.default_rng(seed)
    if name == "a.sog":
        bundle(write_sog(file.with_suffix("")))
    else:
        write_splats(file, some_splats(count=5), int(name[0]) if "spz" in name else None)
    whole = np.fromfile(file, np.uint8)
    whole[: rng.integers(len(whole) - 1) | 1].tofile(file)
    with pytest.raises(RoomreelError, match=name):
        read_splats(file)
    for _ in range(20):
        np.where(rng.random(len(whole)) < 2 / len(whole), rng.integers(0, 256, len(whole), np.uint8), whole).tofile(
            file
        )
        with contextlib.suppress(RoomreelError):
            assert np.isfinite(read_splats(file).rows).all()


def test_nans_are_counted_and_a_solid_or_flat_splat_is_not_one(tmp_path):
    splats = some_splats()
    splats.rows[0, [layout.LOGIT_OPACITY, 3]], splats.rows[1, layout.WXYZ] = (np.inf, -np.inf), 0
    write_ply(tmp_path / "a.ply", splats)
    rows = read_splats(tmp_path / "a.ply").rows
    assert (expit(rows[0, layout.LOGIT_OPACITY]), rows[1, layout.WXYZ].tolist()) == (1, [1, 0, 0, 0])
    splats.rows[2, 0], splats.rows[3, 20] = np.inf, np.nan
    write_ply(tmp_path / "a.ply", splats)
    with pytest.raises(RoomreelError, match="in 2 of its 300 splats"):
        read_splats(tmp_path / "a.ply")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("a.ply", "the file to be read"),
        ("splats/scene.ply", "project's own"),
        ("b.compressed.ply", "cannot be written"),
    ],
)
def test_a_conversion_overwrites_nothing_that_it_should_not(project, output, message):
    write_ply(project / "a.ply", some_splats())
    with pytest.raises(RoomreelError, match=message):
        pipeline.convert(project / "a.ply", project / output)
