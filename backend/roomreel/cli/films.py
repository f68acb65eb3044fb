"""The options of the commands that edit and deliver a film."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from typing import Any

from roomreel.core.notation import read_shape

_SWITCHES = {
    "footage": "show steady footage in place of the splats",
    "straighten": "straighten leaning verticals",
    "match_colour": "match the white balance of the rooms",
    "parallax": "move photos in depth where that is known",
    "inbetweens": "move the camera between photos that connect",
    "titles": "show the rooms' names",
    "voice": "carry a voice",
}
_VALUES: dict[str, dict[str, Any]] = {
    "seconds": {"type": float, "metavar": "N", "help": "the film's length, met by choosing shots"},
    "fps": {"type": float, "metavar": "F", "help": "frames a second (default: the clips', or 30)"},
    "headline": {"metavar": "TEXT", "help": "the home's title, shown over the first shot"},
    "subline": {"metavar": "TEXT", "help": "a second line under that"},
    "recording": {"metavar": "FILE", "help": "your own voice, in place of the synthetic one"},
    "music": {"metavar": "FILE", "help": "music, which ducks under the voice"},
    "brand": {"metavar": "KIT.json", "help": "a brand kit: logo, font, colours and cards"},
    "originals_url": {"metavar": "URL", "help": "where you will put the original photos, for a QR code"},
    "leave_out": {"nargs": "+", "action": "extend", "metavar": "NAME", "help": "photos, clips, folders or rooms"},
}


def add_films(command: Callable[..., ArgumentParser], size: dict[str, Any]) -> None:
    gather = command("gather", "take in photos and clips for a film, without placing them", "source")
    gather.add_argument("-o", "--output", dest="project", required=True, metavar="PROJECT", help="the project folder")
    edit = command("edit", "choose the shots, and write storyboard.json and tour.json", "project", "--name")
    edit.add_argument("--size", **size)
    add_wishes(edit)
    command("encode", "make tour.mp4, rendering only the shots that have changed", "project", "--device")

    export = command("export", "deliver the film in other shapes and formats, or as a timeline", "project", "--device")
    export.add_argument("-o", "--output", metavar="DIR", help="default: PROJECT/delivery")
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    export.add_argument(
        "--shape",
        dest="shapes",
        type=read_shape,
        choices=["16:9", "9:16", "1:1"],
        help="or wide (default), tall, square",
        **many,
    )
    export.add_argument("--resolution", type=int, metavar="PX", help="of the shorter side: 2160 is 4K (default: 1080)")
    export.add_argument(
        "--cut", dest="cuts", choices=["branded", "unbranded"], help="default: both, if there is a brand kit", **many
    )
    export.add_argument("--codec", choices=["h264", "prores"], help="default: h264")
    export.add_argument("--timeline", action="store_true", help="also an OpenTimelineIO timeline, with its clips")
    export.add_argument("--no-films", dest="films", action="store_false", help="leave out the finished films")


def add_wishes(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the film", "These are saved in the project, and hold until they are changed.")
    for name, settings in _VALUES.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)
    for name in ("recording", "music", "brand"):
        group.add_argument(f"--no-{name}", dest=name, action="store_const", const=None, help="take it off again")
    for name, purpose in _SWITCHES.items():
        group.add_argument(
            f"--{name.replace('_', '-')}", action=BooleanOptionalAction, help=f"{purpose} (default: yes)"
        )


def with_wishes(options: dict[str, Any]) -> dict[str, Any]:
    """With the film's options gathered into the one argument that holds them."""
    wishes = {name: value for name, value in options.items() if name in (*_SWITCHES, *_VALUES, "size")}
    others = {name: value for name, value in options.items() if name not in wishes}
    return others | {"wishes": wishes} if wishes else others
