"""Plans paths through unseen layouts of the sample home, judges them by the true geometry, and times the planner.

python -m benchmarks.paths [--first-seed N] [--plot FILE.png] [--project PROJECT]

The planner is not given the geometry. Its free space is carved, as in `reconstruct`, from depth maps along each home's
walk, which are cast from the true solids with 1% noise. It is given one photo a room, drawn at random, and no other.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numba import njit

from roomreel import pipeline
from roomreel.core.arrays import Floats
from roomreel.core.cameras import Camera
from roomreel.core.progress import SILENT
from roomreel.paths.clearance import clearance_in
from roomreel.paths.keyframes import Method
from roomreel.paths.planner import Planner, Request
from roomreel.paths.stops import Stop
from roomreel.scene.carve import carve
from roomreel.scene.fuse import fuse
from roomreel.scene.model import Scene, View
from roomreel.scene.space import FreeSpace
from roomreel.scene.stereo import DepthMap
from roomreel_protocol.client import Client
from sample_home.boxes import distances
from sample_home.home import Home
from sample_home.lens import Lens

HOMES, EVERY, TOO_NEAR = 20, 12, 0.2
METHODS: tuple[Method, ...] = "diffuser", "spline"


@njit(error_model="numpy", fastmath=True)  # type: ignore[untyped-decorator]
def cast(slownesses: Floats, boxes: Floats) -> Floats:
    """The nearest hit of each ray, given as 1 / direction (3, N), on boxes (B, 3, 2) placed relative to its origin."""
    x, y, z = slownesses
    nearest = np.full(len(x), 1e6, np.float32)
    for box in boxes:
        (x0, x1), (y0, y1), (z0, z1) = box[0], box[1], box[2]
        for k in range(len(x)):
            enter = max(min(x0 * x[k], x1 * x[k]), min(y0 * y[k], y1 * y[k]), min(z0 * z[k], z1 * z[k]))
            leave = min(max(x0 * x[k], x1 * x[k]), max(y0 * y[k], y1 * y[k]), max(z0 * z[k], z1 * z[k]))
            nearest[k] = min(nearest[k], enter) if (enter > 0) & (enter <= leave) else nearest[k]
    return nearest


def sparse_planner(home: Home) -> tuple[Planner, list[Stop]]:
    lens, rng, boxes = Lens(256, 144), np.random.default_rng(home.seed), np.array([s.box for s in home.solids])
    size, poses = (lens.width, lens.height), home.walk.poses()
    cameras = [Camera(pose, np.array([lens.focal, lens.focal, *np.divide(size, 2)]), size) for pose in poses]
    maps = []
    for number, camera in list(enumerate(cameras))[::2]:
        depth = np.empty(size[::-1], np.float32)
        maps.append(one := DepthMap(number, camera, np.zeros((*depth.shape, 3), np.uint8), depth, depth > np.inf))
        slownesses = np.ascontiguousarray(1 / (one.rays().reshape(-1, 3).T + np.float32(1e-9)))
        hits = cast(slownesses, (boxes - camera.position[:, None]).astype(np.float32))
        depth.ravel()[:] = np.where(hits < 1e6, hits * rng.normal(1, 0.01, hits.shape), np.nan)
    grid, _ = carve(maps, fuse(maps, SILENT), poses[:, :3, 3], SILENT)
    rooms = distances(poses[:, :3, 3], [room.box for room in home.plan.rooms]).argmin(axis=1)
    numbers = sorted(rng.choice(np.flatnonzero(rooms == room)) for room in np.unique(rooms))
    views = [View(f"{number}.jpg", Path(), cameras[number], np.empty(0, int)) for number in numbers]
    scene = Scene(views, np.empty((0, 3)), np.empty((0, 3), np.uint8))
    return Planner(scene, clearance_in(FreeSpace([grid]))), [Stop(photo=view.name) for view in views]


def judge_homes(first_seed: int, plot: Path | None) -> None:
    figure = Figure((25, 16), layout="constrained")
    least: dict[str, list[float]] = {}
    cuts = storeyed = 0
    for seed, axes in zip(range(first_seed, first_seed + HOMES), figure.subplots(4, 5).flat, strict=True):
        home = Home.from_seed(seed)
        planner, stops = sparse_planner(home)
        boxes, storeyed = [solid.box for solid in home.solids], storeyed + (home.plan.storeys > 1)
        for (west, east), (south, north), (low, high) in boxes:
            if low < 1.5 < high + 1:
                axes.add_patch(
                    Rectangle((west, south), east - west, north - south, color="k", alpha=0.1 + (high > 1.5) / 2)
                )
        requests = {method: Request(method=method, stops=stops) for method in METHODS}
        for name, request in (*requests.items(), ("a variation", Request(stops=stops, seed=seed))):
            path = planner.plan(request, SILENT)[0]
            places, cuts = path.world_from_camera[:, :3, 3], cuts + len(path.cuts) * (name == "diffuser")
            least.setdefault(name, []).append(float(distances(places.astype(float), boxes).min()))
            axes.plot(*places[:, :2].T, label=name)
        axes.set(title=f"Seed {seed}: {least['diffuser'][-1] * 100:.0f} cm", aspect="equal")
    print(f"{HOMES} homes, {storeyed} of two storeys; the planner cut {cuts} times")
    for name, gaps in least.items():
        crossing, near = np.equal(gaps, 0).sum(), np.less(gaps, TOO_NEAR).sum()
        print(f"{name}: {crossing} cross a solid, {near} come within 20 cm; the nearest is {min(gaps) * 100:.0f} cm")
    if plot:
        figure.axes[0].legend()
        figure.savefig(plot, dpi=70)


@contextmanager
def backend() -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "connection.json"
        command = [sys.executable, "-m", "roomreel", "serve", "--connection-file", str(file)]
        with subprocess.Popen([*command, "--parent-pid", str(os.getpid())], stdout=subprocess.PIPE) as server:
            next(iter(server.stdout or ()))
            with Client(file) as client:
                yield client
            server.terminate()


def time_planner(project: Path) -> None:
    """Through a real server, with stops that move as an artist's would. Longer paths walk there and back."""
    poses = np.array([view.camera.world_from_camera for view in pipeline.read_scene(project).views])[::EVERY]
    lap, rng = np.concatenate([poses, poses[-2:0:-1]]), np.random.default_rng(0)
    with backend() as client:
        for count in (len(poses), 10 * len(poses)):
            times = []
            for _ in range(6):
                moved = lap[np.arange(count) % len(lap)]
                moved[:, :3, 3] += rng.normal(0, 0.02, (count, 3))
                stops = [{"world_from_camera": pose.tolist()} for pose in moved]
                began = time.perf_counter()
                result = client.run("path", project=str(project), stops=stops, name="benchmark")
                times.append(time.perf_counter() - began)
            print(f"A path of {result['seconds']:.0f} s through {count} stops: {np.median(times[1:]):.2f} s when warm")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--plot", type=Path, help="draw the paths from above")
    parser.add_argument("--project", type=Path, help="only time the planner, on this project")
    options = parser.parse_args()
    if options.project:
        time_planner(options.project.absolute())
    else:
        judge_homes(options.first_seed, options.plot)


if __name__ == "__main__":
    main()
