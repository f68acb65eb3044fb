"""Finds the tours in a user's folder: for each, where its pictures and its words are."""

from dataclasses import dataclass
from pathlib import Path

from roomreel.capture.listing import VIDEO_SUFFIXES, natural_key
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.core.project import MANIFEST, Project
from roomreel.narration.spatial.folders import TEXT_SUFFIXES, only_one, visible

POSES = "poses.txt"


@dataclass(frozen=True)
class Tour:
    pictures: Path
    """A project, a folder of photos or a video."""
    words: Path
    """A text file, or a video with speech."""


def list_tours(folder: Path, output: Path, progress: Progress) -> list[Tour]:
    """A folder, a video and a text of one name make one tour. The text or the video may also lie in the folder."""
    advice = "Name a folder that holds a project, a folder of photos or a video for each tour."
    if not folder.is_dir() or (folder / MANIFEST).exists():
        cause = "is one tour" if folder.exists() else "does not exist"
        raise RoomreelError(f"{folder} {cause}. {advice}")
    named: dict[str, list[Path]] = {}
    for path in sorted(visible(folder), key=natural_key):
        if path.resolve() != output.resolve():
            named.setdefault((path.name if path.is_dir() else path.stem).casefold(), []).append(path)
    tours = []
    for paths in named.values():
        home = only_one([path for path in paths if path.is_dir()])
        inside = [path for path in visible(home) if not _is_apparatus(path, home)] if home else []
        film = only_one(_ending(paths, VIDEO_SUFFIXES))
        if not (pictures := home or film):
            continue
        text = only_one(_ending(paths, TEXT_SUFFIXES) or _ending(inside, TEXT_SUFFIXES))
        if words := text or film or only_one(_ending(inside, VIDEO_SUFFIXES)):
            tours.append(Tour(pictures, words))
        else:
            progress.note(f"Left out {pictures}: it has no .txt or .md file, and no video to transcribe")
    if not tours:
        raise RoomreelError(f"{folder} holds no tour with a text or speech. {advice}")
    return tours


def _is_apparatus(path: Path, home: Path) -> bool:
    """Poses, or what Roomreel wrote: its own voice-over is not the agency's style."""
    return path.name == POSES or ((home / MANIFEST).exists() and Project(home).owns(path))


def _ending(paths: list[Path], suffixes: frozenset[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]
