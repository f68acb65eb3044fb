"""The commands and their options. Each is named as in `roomreel.pipeline`, which holds the defaults and checks."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See '{self.prog} --help'.\n")


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[x\N{MULTIPLICATION SIGN}](\d+)", text.lower())):
        raise ArgumentTypeError(f"'{text}' is not WIDTHxHEIGHT, such as 1920x1080")
    return int(match[1]), int(match[2])


def _frames(text: str) -> tuple[int, int | None]:
    if not (match := re.fullmatch(r"(\d*):(\d*)", text)):
        raise ArgumentTypeError(f"'{text}' is not A:B, such as 0:120")
    return int(match[1] or 0), int(match[2]) if match[2] else None


_OPTIONS: dict[str, dict[str, Any]] = {
    "source": {"metavar": "INPUT", "help": "a folder of photos"},
    "project": {"metavar": "PROJECT", "help": "the project folder"},
    "--preset": {"choices": ["draft", "standard", "best"], "help": "time against quality (default: standard)"},
    "--size": {"type": _size, "metavar": "WxH", "help": "the size of the frames"},
    "--device": {"choices": ["auto", "cpu", "cuda"], "help": "where splats are drawn (default: auto)"},
    "--name": {"help": "which path, as in paths/NAME.json (default: tour)"},
    "--json": {"action": "store_true", "help": "print one JSON result on stdout"},
}


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="roomreel", description="Turn photos of a home into a tour film.")
    parser.add_argument("--version", action="version", version=f"roomreel {version('roomreel')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str, *options: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose, argument_default=SUPPRESS)
        for option in (*options, "--json"):
            sub.add_argument(option, **_OPTIONS[option])
        return sub

    tour = command("tour", "photos to PROJECT/tour.mp4", "source", "--preset", "--size", "--device")
    demo = command("demo", "make the film of the embedded, synthetic sample home", "--size", "--device")
    demo.add_argument("--preset", choices=_OPTIONS["--preset"]["choices"], help="time against quality (default: draft)")
    demo.add_argument("-o", "--output", dest="project", default="demo", **_OPTIONS["project"])
    reconstruct = command("reconstruct", "place the photos in a level 3D scene", "source", "--preset")
    for sub in (tour, reconstruct):
        sub.add_argument("-o", "--output", dest="project", required=True, **_OPTIONS["project"])

    splat = command("splat", "train Gaussian splats on the scene", "project", "--preset", "--device")
    splat.add_argument("--seconds", type=float, metavar="N", help="train for this long")
    splat.add_argument("--width", type=int, metavar="PX", help="shrink the photos' longer side to this")
    splat.add_argument("--holdout", type=int, metavar="K", help="leave out every K-th photo, and score on those")

    path = command("path", "plan a camera path, or fill in the poses between keyframes", "--size", "--name")
    origin = path.add_mutually_exclusive_group(required=True)
    origin.add_argument("project", nargs="?", default=None, **_OPTIONS["project"])
    origin.add_argument("--keyframes", dest="source", metavar="IN.txt", help="a pose text file, in place of a project")
    path.add_argument("-o", "--output", metavar="OUT.txt", help="where --keyframes writes its poses")
    path.add_argument("--method", choices=["spline"], help="how to move between views (default: spline)")
    path.add_argument("--photos", nargs="+", metavar="NAME", help="go through these photos, in this order")
    path.add_argument("--seconds", type=float, metavar="N", help="the length (default: whatever a calm pace takes)")
    path.add_argument("--fps", type=float, metavar="F", help="frames a second (default: 30)")

    render = command("render", "render the frames along a path", "project", "--name", "--size", "--device")
    render.add_argument("--frames", type=_frames, metavar="A:B", help="only frames A up to but not including B")
    command("edit", "write tour.json from a path's shots", "project", "--name")
    command("encode", "make tour.mp4 from tour.json, rendering what is missing", "project", "--device")

    serve = command("serve", "answer the Blender add-on and other clients on this machine")
    serve.add_argument("--connection-file", type=Path, metavar="FILE", help="where to write the address and keys")
    serve.add_argument("--parent-pid", type=int, metavar="PID", help="exit when this process does")
    return parser
