"""Set up, try, test and package Roomreel. Needs nothing but Python 3.11 or later."""

import argparse
import subprocess
import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Roomreel needs Python 3.11 or later.")

from buildtools import extension
from buildtools.environments import BLENDERS, ROOT, backend_environment, blender_environment, run


def demo(options: list[str]) -> None:
    """Install into .venv and make the sample home's film. Further options go to `roomreel demo`."""
    run(backend_environment(), "-m", "roomreel", "demo", *options)


def test(options: list[str]) -> None:
    """Run the linters and every test, those under Blender included. Further options go to pytest."""
    python = backend_environment("dev")
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python, "-m", "mypy")
    run(python.with_name("lint-imports"))
    run(python, "-m", "pytest", *options)
    for blender in BLENDERS:
        # The backend's conftest.py imports the backend, which Blender's Python does not have.
        run(blender_environment(blender), "-m", "pytest", "tests/blender", "--confcutdir=tests/blender", *options)


def gpu(options: list[str]) -> None:
    """Run the tests and the benchmarks that need CUDA. Further options go to pytest."""
    python = backend_environment("cuda", "dev")
    run(python, "-m", "pytest", "-m", "gpu", *options)
    run(python, "-m", "benchmarks.splats", "--device", "cuda")
    run(python, "-m", "benchmarks.splats_gsplat")


def dist(platforms: list[str]) -> None:
    """Build the wheel, and the extension's zip for each platform named (all by default), into dist/."""
    if unknown := set(platforms) - set(extension.PLATFORMS):
        sys.exit(f"There is no platform '{unknown.pop()}'. Choose from {', '.join(extension.PLATFORMS)}.")
    python = backend_environment(install=False)
    run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", ROOT / "dist", ROOT)
    wheel = ROOT / "dist" / f"roomreel-{extension.project_version()}-py3-none-any.whl"
    for platform in platforms or extension.PLATFORMS:
        print(extension.build(platform, python, ROOT / "dist", wheel))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (demo, test, gpu, dist):
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(command=command)
    arguments, rest = parser.parse_known_args()
    try:
        arguments.command(rest)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
