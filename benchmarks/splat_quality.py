"""Held-out PSNR and SSIM within a time budget, with every 8th photo left out.

python -m benchmarks.splat_quality [DATA] [--scenes studio lounge] [--keep FOLDER]

Without DATA only the sample is run. A whole run takes 23 minutes.
"""

import argparse
import tempfile
from pathlib import Path

from roomreel import pipeline

SECONDS = {"studio": 300, "office": 150, "sample": 300, "lounge": 600}
WIDTH, EVERY = 960, 8


def photos_of(name: str, data: Path | None) -> Path:
    """Without any poses that came with them."""
    if data is None or name == "sample":
        return pipeline.SAMPLE_PHOTOS
    return data / "scenes" / name / "images"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--scenes", nargs="+", choices=list(SECONDS), default=list(SECONDS))
    parser.add_argument("--keep", type=Path, help="leave the projects in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.scenes if options.data else ["sample"]:
            pipeline.reconstruct(photos_of(name, options.data), project := (options.keep or Path(folder)) / name)
            result = pipeline.splat(project, seconds=SECONDS[name], width=WIDTH, holdout=EVERY)
            assert result.holdout
            print(
                f"{name}: {result.holdout.psnr:.2f} dB and SSIM {result.holdout.ssim:.3f} on {result.holdout.photos} "
                f"photos, from {result.splats} splats and {result.steps} steps in {result.seconds:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
