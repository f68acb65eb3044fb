import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plyfile import PlyData, PlyElement

import oracle
from roomreel.core.errors import RoomreelError
from roomreel.splats import gaussians as layout
from roomreel.splats.formats.ply import read_ply, write_ply
from roomreel.splats.gaussians import Gaussians


@given(seed=st.integers(0, 10**6), degree=st.integers(0, 3), order=st.sampled_from("<>"), text=st.booleans())
def test_a_ply_reads_back_in_any_property_order_and_encoding(tmp_path_factory, seed, degree, order, text):
    file, (rows, _) = tmp_path_factory.mktemp("ply") / "a.ply", oracle.random_scene(seed, 20, degree, (32, 32))
    write_ply(file, Gaussians(rows))
    table = PlyData.read(file, mmap=False)["vertex"].data
    names = np.random.default_rng(seed).permutation(table.dtype.names).tolist()
    shuffled = np.rec.fromarrays([*(table[name] for name in names), table["x"]], names=[*names, "nx"])
    PlyData([PlyElement.describe(shuffled, "vertex")], text=text, byte_order=order).write(file)
    np.testing.assert_array_equal(read_ply(file).rows, rows)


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
        read_ply(tmp_path / "cloud.ply")


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:30], lambda b: b"", lambda b: b.replace(b" 6000", b" 1000000000", 1)]
)
def test_a_damaged_ply_is_named(project, damage):
    file = project / "splats" / "scene.ply"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(RoomreelError, match=r"scene\.ply is not a whole"):
        read_ply(file)
