"""The commands and their options. Each is named as in `roomreel.pipeline`, which holds the defaults and checks."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from roomreel.cli.batches import add_batches, with_settings
from roomreel.cli.films import add_films, add_wishes, with_wishes
from roomreel.cli.narration import add_narration
from roomreel.cli.narrators import add_narrators
from roomreel.core.notation import read_size


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if re.match(r"unrecognized arguments: [^-]", message):
            message += ". Put quotes round a name that has spaces"
        self.exit(2, f"{self.prog}: {message}. See '{self.prog} --help'.\n")


def _size(text: str) -> tuple[int, int]:
    if not (size := read_size(text)):
        raise ArgumentTypeError(f"'{text}' is not WIDTHxHEIGHT, such as 1920x1080")
    return size


def _frames(text: str) -> tuple[int, int | None]:
    if not (match := re.fullmatch(r"(\d*):(\d*)", text)):
        raise ArgumentTypeError(f"'{text}' is not A:B, such as 0:120")
    return int(match[1] or 0), int(match[2]) if match[2] else None


def _hold(text: str) -> tuple[str, float]:
    if not (match := re.fullmatch(r"(.+)=(\d+\.?\d*)", text)):
        raise ArgumentTypeError(f"'{text}' is not NAME=SECONDS, such as kitchen.jpg=2.5")
    return match[1], float(match[2])


_WALKS = "pose text or RealEstate10K files, COLMAP models, projects, HouseTour scenes, or folders of these"
_OTHER_JOBS = {
    ("path", "keyframes"): ("keyframes", "source", {"output", "method", "fps", "seed", "weights"}),
    ("path", "import"): ("import_path", "source", {"project", "name", "fps", "size"}),
    ("path", "export"): ("export_path", "output", {"project", "name"}),
    ("splat", "import"): ("import_splats", "source", {"project", "transform", "as_is"}),
    ("splat", "export"): ("export_splats", "output", {"project", "y_down", "spz_version"}),
}
"""For each option that makes a command do another job: that job, the argument that it becomes, and the others."""
_SPLAT_FILE = "a .ply, .splat, .spz or .sog file, or a SOG's folder"
_OPTIONS: dict[str, dict[str, Any]] = {
    "source": {"metavar": "INPUT", "help": "photos, videos, a COLMAP model or a nerfstudio folder"},
    "project": {"metavar": "PROJECT", "help": "the project folder"},
    "--preset": {"choices": ["draft", "standard", "best"], "help": "time against quality (default: standard)"},
    "--size": {"type": _size, "metavar": "WxH", "help": "the size of the frames"},
    "--device": {"choices": ["auto", "cpu", "cuda"], "help": "where splats are drawn (default: auto)"},
    "--name": {"help": "which path, as in paths/NAME.json (default: tour)"},
    "--weights": {"metavar": "FILE", "help": "a model from 'roomreel train', in place of the shipped one"},
    "--transform": {"metavar": "FILE", "help": "the dataparser_transforms.json of splats from nerfstudio"},
    "--spz-version": {"type": int, "choices": [2, 3, 4], "help": "for viewers that lack the newest"},
    "--masks": {"choices": ["auto", "all", "off"], "help": "people and vehicles: moving (default), all, none"},
    "--generator": {"choices": ["guide", "model", "both", "vace"], "help": "what makes in-betweens (default: guide)"},
    "--count": {"type": int, "metavar": "N", "help": "frames between each two photos (default: 15)"},
    "--seed": {"type": int, "metavar": "N", "help": "default: 0"},
    "--json": {"action": "store_true", "help": "print one JSON result on stdout"},
}


def parse(argv: Sequence[str] | None) -> tuple[str, dict[str, Any], bool]:
    """The job, its arguments, and whether to print JSON."""
    parser = _parser()
    options = vars(parser.parse_args(argv))
    if options.get("project", "") is None:  # `path --keyframes` has none.
        del options["project"]
    job, as_json = options.pop("command"), options.pop("json", False)
    if "model" in options:
        job = f"{job}_{options.pop('model')}"
    if job == "path" and ("keyframes" in options) != ("output" in options):
        parser.error("path takes --keyframes and -o together")
    if job == "batch":
        options = with_settings(options)
    if job == "render" and options.keys() & {"ray", "retries"}:
        job = "render_on_ray" if "ray" in options else parser.error("--retries goes only with --ray")
    if "hold" in options:
        options["hold"] = dict(options["hold"])
    if way := next((way for command, way in _OTHER_JOBS if command == job and way in options), None):
        job, argument, allowed = _OTHER_JOBS[job, way]
        if extra := sorted(options.keys() - allowed - {way}):
            parser.error(f"{_flag(extra[0])} does not go with --{way}")
        options[argument] = options.pop(way)
    elif job == "splat":
        for way in ("import", "export"):
            if extra := sorted(options.keys() & _OTHER_JOBS[job, way][2] - {"project"}):
                parser.error(f"{_flag(extra[0])} goes only with --{way}")
    return job, with_wishes(options) if job in ("tour", "demo", "edit") else options, as_json


def _flag(option: str) -> str:
    return "--no-level" if option == "level" else f"--{option.replace('_', '-')}"


def _parser() -> ArgumentParser:
    parser = _Parser(prog="roomreel", description="Turn photos of a home into a tour film.")
    parser.add_argument("--version", action="version", version=f"roomreel {version('roomreel')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    families: dict[str, Any] = {}

    def command(name: str, purpose: str, *options: str) -> ArgumentParser:
        """`name` is one word, or "train" or "eval" and a model."""
        verb, _, model = name.partition(" ")
        sub: ArgumentParser = families.get(verb, commands).add_parser(
            model or verb, help=purpose, description=purpose, argument_default=SUPPRESS
        )
        for option in (*options, "--json"):
            sub.add_argument(option, **_OPTIONS[option])
        return sub

    tour = command(
        "tour", "photos or clips to PROJECT/tour.mp4", "source", "--preset", "--size", "--generator", "--device"
    )
    tour.add_argument("--splats", metavar="FILE", help=f"skip training, and use {_SPLAT_FILE}")
    tour.add_argument("--transform", **_OPTIONS["--transform"])
    demo = command("demo", "make the film of the embedded, synthetic sample home", "--size", "--device")
    demo.add_argument("--preset", choices=_OPTIONS["--preset"]["choices"], help="time against quality (default: draft)")
    demo.add_argument("-o", "--output", dest="project", default="demo", **_OPTIONS["project"])
    for sub in (tour, demo):
        sub.add_argument("--no-narration", dest="narrate", action="store_false", help="write and speak no script")
        sub.add_argument("--facts", metavar="FILE", help="your own facts for the narration, one a line")
        add_wishes(sub)
    reconstruct = command("reconstruct", "place the photos in a level 3D scene", "source", "--preset")
    for sub in (tour, reconstruct):
        sub.add_argument("-o", "--output", dest="project", required=True, **_OPTIONS["project"])
        sub.add_argument("--known-distance", metavar="WHAT=METRES", help="set the scale, as in ceiling=2.6")
        sub.add_argument("--masks", **_OPTIONS["--masks"])

    splat = command(
        "splat", "train Gaussian splats on the scene, or import or export them", "project", "--preset", "--device"
    )
    splat.add_argument("--seconds", type=float, metavar="N", help="train for this long")
    splat.add_argument("--psnr", type=float, metavar="DB", help="stop sooner once the photos are matched this well")
    splat.add_argument("--budget", type=int, metavar="N", help="the most splats to use (default: the preset's)")
    splat.add_argument("--width", type=int, metavar="PX", help="shrink the photos' longer side to this")
    splat.add_argument("--holdout", type=int, metavar="K", help="leave out every K-th photo, and score on those")
    splat.add_argument("--import", metavar="FILE", help=f"skip training, and use {_SPLAT_FILE}")
    splat.add_argument("--transform", **_OPTIONS["--transform"])
    splat.add_argument("--as-is", action="store_true", help="import without moving the splats or checking their fit")
    splat.add_argument("--export", metavar="FILE", help="write the existing splats as a .ply, .splat or .spz")
    splat.add_argument("--y-down", action="store_true", help="export them turned, to stand upright in web viewers")
    splat.add_argument("--spz-version", **_OPTIONS["--spz-version"])
    convert = command("convert", "write a splat file in another format", "--spz-version")
    convert.add_argument("source", metavar="FILE", help=_SPLAT_FILE)
    convert.add_argument("-o", "--output", required=True, metavar="FILE", help="a .ply, .splat or .spz")

    path = command(
        "path", "plan a camera path, or fill in the poses between keyframes", "--size", "--name", "--weights"
    )
    origin = path.add_mutually_exclusive_group(required=True)
    origin.add_argument("project", nargs="?", default=None, **_OPTIONS["project"])
    origin.add_argument("--keyframes", metavar="IN.txt", help="a pose text file, in place of a project")
    path.add_argument("-o", "--output", metavar="OUT.txt", help="where --keyframes writes its poses")
    path.add_argument("--method", choices=["diffuser", "spline"], help="how to move between views (default: diffuser)")
    path.add_argument("--seed", type=int, metavar="N", help="a variation on the diffuser's most likely motion")
    path.add_argument(
        "--photos", nargs="+", action="extend", metavar="NAME", help="show just these photos, in this order"
    )
    path.add_argument(
        "--pin", nargs="+", action="extend", metavar="NAME", help="show these photos as well as the planner's choice"
    )
    path.add_argument("--hold", nargs="+", type=_hold, action="extend", metavar="NAME=SECONDS", help="rest on a photo")
    path.add_argument("--order", choices=["keep", "route"], help="keep the views' order (default), or find a short way")
    length = path.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, metavar="N", help="the length (default: whatever a calm pace takes)")
    length.add_argument("--pace", type=float, metavar="X", help="times the calm pace")
    path.add_argument("--no-level", dest="level", action="store_false", help="keep the photos' tilt and roll")
    path.add_argument("--fps", type=float, metavar="F", help="frames a second (default: 30)")
    for way, purpose in (("--import", "take the path from"), ("--export", "write the existing path as")):
        path.add_argument(way, metavar="FILE", help=f"{purpose} a nerfstudio .json or a pose text file")

    render = command("render", "render the frames along a path", "project", "--name", "--size", "--device")
    render.add_argument("--frames", type=_frames, metavar="A:B", help="only frames A up to but not including B")
    render.add_argument(
        "--passes", nargs="+", action="extend", choices=["alpha", "depth"], help="also write these, each in a folder"
    )

    add_batches(command, render)
    add_films(command, _OPTIONS["--size"])
    _add_inbetweens(command)
    add_narration(command)

    for verb, purpose in (("train", "train a model of your own"), ("eval", "measure a model beside the usual methods")):
        family = commands.add_parser(verb, help=purpose, description=purpose)
        families[verb] = family.add_subparsers(dest="model", metavar="MODEL", required=True)
    train = command("train path", "the Residual Diffuser, which fills in camera paths")
    train.add_argument("sources", nargs="*", default=[], metavar="WALKS", help=_WALKS)
    train.add_argument("-o", "--output", required=True, metavar="FILE.safetensors", help="where to write the weights")
    train.add_argument("--steps", type=int, metavar="N", help="default: 20000")
    train.add_argument("--simulated", type=float, metavar="SHARE", help="of walks that are simulated (default: 0.8)")
    train.add_argument("--seed", **_OPTIONS["--seed"])
    measure = command("eval path", "the Residual Diffuser, beside splines", "--weights", "--device")
    measure.add_argument("source", metavar="WALKS", help=_WALKS)
    measure.add_argument("-o", "--output", metavar="DIR", help="for figures and plots (default: path-evaluation)")
    measure.add_argument("--project", help="also compare what the paths see of this project's splats")
    _add_inbetween_models(command)
    add_narrators(command)

    command("doctor", "say what this machine can do, and how to enable its GPU")
    serve = command("serve", "answer the Blender add-on and other clients on this machine")
    serve.add_argument("--connection-file", type=Path, metavar="FILE", help="where to write the address and keys")
    serve.add_argument("--parent-pid", type=int, metavar="PID", help="exit when this process does")
    return parser


def _add_inbetweens(command: Callable[..., ArgumentParser]) -> None:
    shared = "--generator", "--weights", "--seed", "--device"
    sub = command("inbetween", "a moving camera between 2 to 5 photos of one place", *shared, "--count")
    sub.add_argument("sources", nargs="+", metavar="PHOTO", help="in the order to show them")
    sub.add_argument("-o", "--output", required=True, metavar="DIR", help="for frames/ and inbetween.mp4")
    sub.add_argument("--light", metavar="PHOTO", help="whose light to use: its name, or its place (default: 1)")
    sub.add_argument("--size", type=_size, metavar="WxH", help="default: that photo's, up to 1920 across")
    sub.add_argument("--fps", type=float, metavar="F", help="of the clip (default: 15)")
    sub.add_argument("--masks", **_OPTIONS["--masks"])
    command("bridge", "make in-betweens across the cuts of a path", "project", "--name", *shared)


def _add_inbetween_models(command: Callable[..., ArgumentParser]) -> None:
    train = command("train inbetween", "KFC-W, which makes frames between photos", "--size", "--seed", "--device")
    train.add_argument("sources", nargs="+", metavar="FOOTAGE", help="folders of photos or frames, videos or projects")
    train.add_argument("-o", "--output", required=True, metavar="FILE.safetensors", help="where to write the weights")
    train.add_argument("--steps", type=int, metavar="N", help="default: 2000")
    train.add_argument("--batch", type=int, metavar="N", help="default: 8")
    origin = train.add_mutually_exclusive_group()
    origin.add_argument("--start", metavar="FILE", help="adapt these weights, in place of the shipped ones")
    origin.add_argument("--scratch", action="store_true", help="train a new compact model")
    origin.add_argument("--base", metavar="MODEL", help="train a LoRA on this Wan model")
    for part, purpose in (
        ("multiview", "train without multiview inpainting"),
        ("illumination", "train without the illumination embedding"),
        ("transients", "do not look for people and vehicles to leave out"),
    ):
        train.add_argument(f"--no-{part}", dest=part, action="store_false", help=purpose)

    measure = command(
        "eval inbetween", "in-betweens, against true frames", "--weights", "--seed", "--count", "--device"
    )
    measure.add_argument("source", nargs="?", metavar="MOVES", help="a folder of evenly timed frames for each move")
    measure.add_argument(
        "--generator", dest="generators", nargs="+", action="extend", choices=_OPTIONS["--generator"]["choices"],
        help="default: guide, model and both for MOVES, else guide",
    )  # fmt: skip
    measure.add_argument("--photos", metavar="DIR", help="test whether in-betweens help COLMAP and splats on these")
    measure.add_argument("--sets", type=int, metavar="N", help="random sets of those photos (default: 8)")
    measure.add_argument("--seconds", type=float, metavar="N", help="of splat training for each set (default: 10)")
