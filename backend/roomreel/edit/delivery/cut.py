"""One cut of the film, branded or not: its graphics, its sound and what its file says about it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from roomreel.core.arrays import Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import value_hash
from roomreel.edit.delivery.originals import originals_of
from roomreel.edit.delivery.pieces import encode_missing, keep_only, piece_of, split
from roomreel.edit.delivery.video import FORMATS, Codec, Extras, join_video
from roomreel.edit.graphics.schedule import Scheduler
from roomreel.edit.material import Material
from roomreel.edit.sound import Soundtrack
from roomreel.edit.sources.source import Source
from roomreel.edit.story.board import Storyboard
from roomreel.edit.timeline import Timeline
from roomreel.narration.script import Cue, Script, read_script


class Cut:
    def __init__(self, material: Material, timeline: Timeline, size: Size, *, branded: bool) -> None:
        if size[0] % 2 or size[1] % 2:
            raise RoomreelError(
                f"{material.project.timeline} has an odd width or height, which H.264 cannot hold. Make both even."
            )
        self._material, self.timeline, self.size = material, timeline, size
        self._board = Storyboard.from_project(material.project)
        self.scheduler = Scheduler(material.project, timeline, size, self._board, material.progress, branded=branded)
        self.graphics = self.scheduler.all()
        self.frames = max([timeline.frames, *(graphic.end for graphic in self.graphics)])

    @property
    def seconds(self) -> float:
        return float(self.frames / self.timeline.rate)

    @cached_property
    def _script(self) -> Script:
        return read_script(self._material.project) or Script(cues=[])

    @property
    def cues(self) -> list[Cue]:
        """Those for captions. The script is not what a recording of the user's says."""
        own = self._board.voice and self._board.recording
        return [cue for cue in self._script.cues if not own and self.scheduler.may_say(cue.text)]

    @cached_property
    def soundtrack(self) -> Soundtrack:
        muted = [(cue.start, cue.end) for cue in self._script.cues if not self.scheduler.may_say(cue.text)]
        return Soundtrack.of(self._material.project, self._board, muted)

    @property
    def chapters(self) -> list[tuple[float, str]]:
        """The narration's, or else the titles'."""
        titled = [(first / self.timeline.fps, shot.title) for shot, first, _ in self.timeline.cuts() if shot.title]
        marks = [(chapter.start, chapter.title) for chapter in self._script.chapters] or titled
        marks = sorted({start: title for start, title in marks if self.scheduler.may_say(title)}.items())
        return [(start * bool(k), title) for k, (start, title) in enumerate(marks)]

    @property
    def tags(self) -> dict[str, str]:
        tags, fps = {"title": self.scheduler.brand.headline, "artist": self.scheduler.brand.name}, self.timeline.fps
        labelled = [
            f"{at / fps:.1f}-{(at + len(shot)) / fps:.1f} s: {shot.label}."
            for shot, at in zip(self.timeline.shots, self.timeline.starts, strict=True)
            if shot.label
        ]
        if labelled:
            where = f"are at {self.scheduler.address}" if self.scheduler.address else "come with this file."
            if self.scheduler.address or originals_of(self._material, self.timeline)[0]:
                labelled.append(f"The original photos {where}")
            tags["comment"] = tags["description"] = f"Contains digitally altered imagery. {' '.join(labelled)}"
        return {key: text for key, text in tags.items() if text}

    def plan(self, sources: dict[str, Source], codec: Codec) -> tuple[str, Callable[[Path], int]]:
        """A hash of the film, and a function that writes it and gives the number of frames that were not at hand."""
        project, size, fps, form = self._material.project, self.size, self.timeline.fps, FORMATS[codec]
        kind = "branded" if self.scheduler.branded else "plain"
        folder = project.folder(project.cache / "film" / f"{size[0]}x{size[1]}-{codec}-{kind}")
        pieces = [piece_of(frames, folder, size, fps, form) for frames in split(self.timeline, sources, self.graphics)]
        files = [piece.file for piece in pieces]

        def write(file: Path) -> int:
            extras = Extras(self.soundtrack.mix(self.seconds), self.tags, self.chapters)
            rendered = encode_missing(pieces, size, fps, form, "Rendering the film", self._material.progress)
            join_video(file, files, self.frames, fps, form, extras)
            keep_only(folder, files if codec == "h264" else ())  # ProRes takes too much room to keep twice.
            return rendered

        return value_hash([[file.name for file in files], self.soundtrack.version, self.tags, self.chapters]), write
