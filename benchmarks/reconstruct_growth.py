"""Measures how reconstruction grows: time with the number of photos, and memory with a long 4K video.

python -m benchmarks.reconstruct_growth photos [--count 60]
python -m benchmarks.reconstruct_growth video [--minutes 10]

Both inputs are made here. Peak memory is read from `resource`, so this needs Linux.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np

from benchmarks.reconstruct_rooms import photograph, render, room, walk
from roomreel.capture.ingest import ingest
from roomreel.capture.listing import list_source
from roomreel.core.progress import SILENT
from roomreel.scene.stage import reconstruct

STEP = 0.15
"""Metres between photos."""
FPS = 30
LOOP_SECONDS = 4


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def time_photos(work: Path, count: int) -> None:
    """A walk through a row of rooms, and one ten times as long."""
    seconds = []
    for total in (count, 10 * count):
        rooms = [box for k in range(int(total * STEP / 5) + 3) for box in room(5 * k, 5, k, doors="we")]
        photos = photograph(work / f"photos-{total}", rooms, walk(0.5, 0.5 + total * STEP, total, sway=30))
        began = time.perf_counter()
        summary = reconstruct(photos, work / f"project-{total}", photo_size=1920, progress=SILENT)
        seconds.append(time.perf_counter() - began)
        print(f"{total} photos: {summary.parts[0].photos} in one model, {seconds[-1]:.1f} s, {peak_gigabytes():.2f} GB")
    print(f"Ten times the photos took {seconds[1] / seconds[0]:.1f} times as long")


def write_video(file: Path, minutes: float) -> None:
    """A few seconds of walking to and fro in 3840x2160 H.264, repeated without encoding them again."""
    loop, boxes, poses = file.with_stem("loop"), room(0, 6, 0), walk(0.5, 1.7, FPS * LOOP_SECONDS // 2, sway=20)
    with av.open(str(loop), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "ultrafast", "crf": "20"})
        stream.cctx.width, stream.cctx.height = 3840, 2160
        for pose in poses + poses[::-1]:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(render(boxes, pose)[30:210]), "rgb24")
            container.mux(stream.encode(frame.reformat(3840, 2160, "yuv420p")))
        container.mux(stream.encode())
    with av.open(str(file), "w") as target:
        for repeat in range(round(60 * minutes / LOOP_SECONDS)):
            with av.open(str(loop)) as source:
                copy = target.streams.video[0] if repeat else target.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        shift = int(repeat * LOOP_SECONDS / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        target.mux(packet)


def read_video(work: Path, minutes: float) -> None:
    with ProcessPoolExecutor(1) as apart:  # Keeps the encoder's memory out of the measurement.
        apart.submit(write_video, work / "walk.mp4", minutes).result()
    began = time.perf_counter()
    capture = ingest(list_source(work / "walk.mp4"), work / "frames", 1920, SILENT)
    seconds, size = time.perf_counter() - began, (work / "walk.mp4").stat().st_size / 1e9
    print(f"{minutes:g} minutes of 4K ({size:.1f} GB): {len(capture.frames)} keyframes in {seconds:.0f} s")
    print(f"Peak memory: {peak_gigabytes():.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["photos", "video"])
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "photos":
            time_photos(Path(folder), arguments.count)
        else:
            read_video(Path(folder), arguments.minutes)


if __name__ == "__main__":
    main()
