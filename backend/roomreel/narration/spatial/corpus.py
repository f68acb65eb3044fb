"""Reads tours into examples to train on: evenly spaced pictures, their poses, and a text with nothing private."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from roomreel.capture import photos, video
from roomreel.capture.listing import VIDEO_SUFFIXES, list_source
from roomreel.core.arrays import Floats, Pixels
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, content_hash
from roomreel.core.progress import Progress
from roomreel.core.project import MANIFEST, Project
from roomreel.narration.spatial.folders import read_words
from roomreel.narration.spatial.prompts import spread
from roomreel.narration.spatial.recipe import Recipe
from roomreel.narration.spatial.scrubbing import Scrubber
from roomreel.narration.spatial.tours import POSES, Tour
from roomreel.narration.spatial.training import Example
from roomreel.narration.spatial.transcription import Transcriber
from roomreel.paths.pose_text import read_poses
from roomreel.scene.model import Scene
from roomreel.splats.device import Device

_LEAST_WORDS = 5
"""Whisper hears a word or two in any noise."""

_Shot = tuple[Pixels, Floats | None]


def read_examples(
    tours: Sequence[Tour], output: Path, recipe: Recipe, scrub: bool, device: Device, progress: Progress
) -> Iterator[Example]:
    """Transcripts are always scrubbed, and written texts if `scrub` is set."""
    transcriber, scrubber = Transcriber(device), Scrubber()

    def scrubbed(text: str, file: Path) -> str:
        text, dropped = scrubber.scrub(text)
        if dropped:
            progress.note(f"Took {dropped} sentence(s) with names, addresses or contact details out of {file.name}")
        return text

    def transcript(file: Path) -> str:
        # A video's name is often an address, so the transcript goes by its contents.
        kept = output / "transcripts" / f"{content_hash(file)[:12]}.txt"
        with FileLock(output / ".training" / "transcripts.lock"):
            if not kept.exists():
                with atomic(kept) as draft:
                    draft.write_text(scrubbed(transcriber.transcribe(file, progress), file) + "\n", encoding="utf-8")
        progress.note(f"The transcript of {file.name} is {kept}")
        return read_words(kept)

    for tour in tours:
        progress.update(f"Reading {tour.pictures.name}")
        if tour.words.suffix.lower() in VIDEO_SUFFIXES:
            _seconds(tour.words)
            text = transcript(tour.words)
        else:
            text = scrubbed(read_words(tour.words), tour.words) if scrub else read_words(tour.words)
        if len(text.split()) < _LEAST_WORDS:
            progress.note(f"Left out {tour.pictures}: {tour.words.name} gives fewer than {_LEAST_WORDS} words to learn")
        elif shots := _shots(tour.pictures, recipe, progress):
            yield Example(tour.pictures.name, [pixels for pixels, _ in shots], [pose for _, pose in shots], text)


def _shots(source: Path, recipe: Recipe, progress: Progress) -> list[_Shot]:
    if source.is_file():
        return _filmed(source, recipe, progress)
    project = Project.open(source) if (source / MANIFEST).exists() else None
    if project and project.sparse.exists():
        files, poses = _placed(project)
    else:
        listing = list_source(project.album if project and project.album.exists() else source, for_scene=False)
        if not listing.photos:
            return _filmed(listing.videos[0], recipe, progress)
        files, poses = listing.photos, [None] * len(listing.photos)
        if (source / POSES).exists():
            poses = list(read_poses(source / POSES)[1])
            if len(poses) != len(files):
                raise RoomreelError(f"{source / POSES} has {len(poses)} poses for {len(files)} photos. Give one each.")
    shots = []
    for frame in spread(len(files), recipe.frames):
        try:
            shots.append((photos.read_photo(files[frame], recipe.side), poses[frame]))
        except photos.UNREADABLE as error:
            progress.note(f"Left out {files[frame]}: it {photos.unreadable('', files[frame], error).reason}")
    return shots


def _placed(project: Project) -> tuple[list[Path], list[Floats | None]]:
    """Parts that could not be joined to the largest lie at made-up places, so their poses count as unknown."""
    views = Scene.from_project(project).views
    return [view.file for view in views], [None if view.part else view.camera.world_from_camera for view in views]


def _filmed(file: Path, recipe: Recipe, progress: Progress) -> list[_Shot]:
    interval, shots = _seconds(file) / recipe.frames, list[_Shot]()
    try:
        for time, frame in itertools.takewhile(lambda _: len(shots) < recipe.frames, video.decode(file)):
            progress.update(f"Reading {file.name}", len(shots) / recipe.frames)
            if time >= (len(shots) + 0.5) * interval:
                shots.append((video.picture(frame, recipe.side), None))
    except video.UNREADABLE:
        raise _damaged(file) from None
    return shots


def _seconds(file: Path) -> float:
    """A screen or browser recording may not state its length, and is then played through."""
    try:
        return video.duration(file) or max((time for time, _ in video.decode(file)), default=0)
    except video.UNREADABLE:
        raise _damaged(file) from None


def _damaged(file: Path) -> RoomreelError:
    return RoomreelError(f"{file} cannot be decoded. Export it again, or take it out of the tours.")
