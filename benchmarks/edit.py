"""Times whole commands: twelve photos to a 45-second 1080p film, and then a change to one shot.

python -m benchmarks.edit [PHOTOS]

Without PHOTOS, it takes twelve of the sample's, far apart, and enlarges them to 4032 pixels across.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from roomreel import pipeline
from roomreel.core.images import read_image, write_image
from roomreel.core.project import Project
from roomreel.edit.story.board import Storyboard


def timed(label: str, *arguments: str | Path) -> float:
    start, before = time.perf_counter(), sum(os.times()[2:4])
    command: list[str | Path] = [sys.executable, "-m", "roomreel", *arguments, "--json"]
    film = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
    print(f"{label:12}{seconds:6.1f} s ({cpu:.1f} s of CPU), {film['rendered']} of {film['frames']} frames rendered")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", nargs="?", type=Path)
    given = parser.parse_args().photos
    with tempfile.TemporaryDirectory() as folder:
        photos, root = given or Path(folder, "photos"), Path(folder, "project")
        for file in () if given else sorted(pipeline.SAMPLE_PHOTOS.iterdir())[::8]:
            write_image(photos / file.name, read_image(file, (4032, 2268)))
        whole = timed("Whole film", "tour", photos, "-o", root, "--seconds", "45", "--no-narration")
        board = Storyboard.from_project(project := Project.open(root))
        stills = [line for line in board.shots if line.photo]
        print(f"{len(stills)} photos and {len(board.shots) - len(stills)} other shots")
        line = stills[len(stills) // 2]
        line.move, line.seconds = "down", 4.5
        board.write(project)
        print(f"That is {timed('One shot', 'encode', root) / whole:.0%} of the whole")


if __name__ == "__main__":
    main()
