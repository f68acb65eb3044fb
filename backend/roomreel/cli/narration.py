"""The options of `narrate` and `speak`."""

from argparse import ArgumentParser
from collections.abc import Callable


def add_narration(command: Callable[..., ArgumentParser]) -> None:
    narrate = command("narrate", "write and speak the listing's summary, the script and the captions", "--device")
    narrate.add_argument("source", metavar="PROJECT|PHOTOS", help="a project, or with -o a folder of photos or clips")
    narrate.add_argument("-o", "--output", dest="project", metavar="PROJECT", help="the project to make from PHOTOS")
    narrate.add_argument("--facts", metavar="FILE", help="your own facts, one a line, as in 'Kitchen: new in 2024'")
    narrate.add_argument("--vision", metavar="MODEL", help="the image-text model that looks: an id or a folder")
    narrate.add_argument("--writer", metavar="MODEL", help="the chat model that writes: an id or a folder")
    narrate.add_argument("--narrator", metavar="DIR", help="write with a model from 'roomreel train narrator'")
    speak = command("speak", "make the voice and captions again from an edited script.json", "project")
    for sub in (narrate, speak):
        sub.add_argument("--voice", metavar="VOICE", help="a Piper voice's name or .onnx file, or 'none'")
