"""The `reconstruct` stage: from a capture to `photos/` and `scene/`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pycolmap
from pydantic import JsonValue
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from roomreel.capture.frames import Capture
from roomreel.capture.gather import STAGE, move_contents, open_for, write_album
from roomreel.capture.ingest import ingest_once, working_folder
from roomreel.capture.listing import Listing, list_source
from roomreel.core.errors import NoOverlap, RoomreelError
from roomreel.core.files import remove, value_hash, write_document
from roomreel.core.images import write_image
from roomreel.core.progress import Progress
from roomreel.core.similarity import Similarity
from roomreel.scene.adopt import adopt
from roomreel.scene.advice import HOW_TO_SHOOT, tell_unplaced, unplaced, where_to_shoot
from roomreel.scene.assemble import Assembly, Pictures, assemble, write_model
from roomreel.scene.correspond import Matcher, Matches
from roomreel.scene.features import SEARCH_SIZE
from roomreel.scene.imports import Import, find_import
from roomreel.scene.model import Parts, SceneFiles
from roomreel.scene.movers import looks_disturbed, mask_movers
from roomreel.scene.origins import input_frames, write_origins
from roomreel.scene.plan_picture import draw_plan
from roomreel.scene.report import Part, SceneSummary, write_report
from roomreel.scene.scale import KnownDistance, load_depth_model
from roomreel.scene.solution import Solution
from roomreel.scene.solve import solve
from roomreel.scene.stereo import DepthMap, depth_maps
from roomreel.scene.survey import Survey, survey

__all__ = ["Masks", "SceneSummary", "reconstruct"]

Masks = Literal["auto", "all", "off"]
"""Mask the people and vehicles that moved, or all of them, or none."""


def reconstruct(
    source: Path,
    root: Path,
    *,
    photo_size: int,
    progress: Progress,
    known_distance: str | None = None,
    masks: Masks = "auto",
    least: int = 0,
) -> SceneSummary:
    """Make the project `root` from photos, videos, a COLMAP model or a transforms.json.

    `known_distance` sets the scale: see `KnownDistance`. Photos of which fewer than `least` can be placed together
    count as not overlapping.
    """
    pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
    known = None if known_distance is None else KnownDistance.parse(known_distance)
    found = find_import(source) or list_source(source)
    project, files = open_for(source, found.files, root), SceneFiles(root.absolute() / "scene")
    names = value_hash(found.names)

    def work(_: str) -> SceneSummary:
        # Matches outlive a change of scale or masks, so that a mistyped distance costs little.
        cache = working_folder(project, found.names, inputs, photo_size)
        if (verdict := cache / f"no-overlap-{masks}-{least}").exists():
            raise _no_overlap(source)
        try:
            with threadpool_limits(1, "blas"):
                summary = _Job(source, found, cache, photo_size, least, progress).run(known, masks)
        except _Apart:
            verdict.touch()
            raise _no_overlap(source) from None
        move_contents(cache / "out", project.root, merged="scene")
        remove(cache.parent)
        return summary

    inputs = [file for file in found.files if os.access(file, os.R_OK)]
    settings: dict[str, JsonValue] = {"photo_size": photo_size, "known_distance": known_distance, "masks": masks}
    with project.exclusive():
        return project.run_stage(
            STAGE,
            work,
            SceneSummary,
            settings=settings | {"names": names},
            inputs=inputs,
            outputs=[project.photos, project.album, *files.every],
            progress=progress,
        )


class _Apart(Exception):
    """The solver placed too little."""


def _no_overlap(source: Path) -> NoOverlap:
    return NoOverlap(f"The pictures in {source} overlap too little, or were all taken from one spot. {HOW_TO_SHOOT}")


@dataclass(frozen=True)
class _Job:
    """Does the work in `cache`, where the working copies and their matches are kept for a rerun."""

    source: Path
    found: Import | Listing
    cache: Path
    photo_size: int
    least: int
    progress: Progress

    @property
    def working(self) -> Pictures:
        return Pictures(self.cache / "frames", self.cache / "masks")

    @property
    def files(self) -> SceneFiles:
        return SceneFiles(self.cache / "out" / "scene")

    def run(self, known: KnownDistance | None, masks: Masks) -> SceneSummary:
        progress = self.progress
        remove(self.working.masks)
        capture, solver = self._read()
        if masks == "all":
            mask_movers(range(len(capture.frames)), capture.frames, self.working, None, progress)
        solution = solver()
        assembly, maps = self._measure(capture, solution, known)
        suspects = [int(assembly.frames[one.view]) for one in maps if masks == "auto" and looks_disturbed(one)]
        if mask_movers(suspects, capture.frames, self.working, solution, progress):
            solution = solver()
            assembly, maps = self._measure(capture, solution, known)

        model = None if known else load_depth_model(progress)
        return self._write(capture, solution, assembly, survey(assembly.scene, maps, known, model, progress))

    def _write(self, capture: Capture, solution: Solution, assembly: Assembly, surveyed: Survey) -> SceneSummary:
        progress, files = self.progress, self.files
        scene, advice = surveyed.scene, where_to_shoot(capture.frames, assembly.frames, surveyed)
        left_out = capture.left_out + unplaced(capture.frames, solution, self.working.photos, progress)
        sizes = np.bincount([view.part for view in scene.views])
        summary = SceneSummary(
            photos=len(scene.views) + len(left_out),
            placed=len(scene.views),
            points=len(scene.points),
            left_out=left_out,
            dense_points=len(surveyed.dense.points),
            masked=sum(view.mask is not None for view in scene.views),
            parts=[Part(photos=int(n), scale_from=how) for n, how in zip(sizes, surveyed.scale_from, strict=True)],
            advice=[tip.text for tip in advice],
        )
        progress.update("Writing the scene")
        write_model(files.sparse, scene, assembly.keypoints)
        write_document(files.parts, Parts(part={view.name: view.part for view in scene.views}))
        write_origins(files.origins, self._origins(surveyed.world_from_solved[0]))
        files.masks.mkdir(exist_ok=True)
        surveyed.dense.write(files.dense)
        surveyed.space.write(files.space)
        listing = self.found if isinstance(self.found, Listing) else None
        write_album(capture, self.cache, "album", listing, assembly.warps, progress)
        progress.update("Writing the report")
        write_image(files.plan, draw_plan(surveyed, advice))
        write_report(files.report, files.plan.name, summary, sum(bool(frame.video) for frame in capture.frames))
        capture.tell_faults(progress)
        tell_unplaced(capture, left_out, progress)
        return summary

    def _origins(self, world_from_solved: Similarity) -> dict[str, Similarity]:
        if not isinstance(self.found, Import):
            return {}
        return input_frames(self.source, self.found, world_from_solved @ Similarity(offset=-self.found.middle))

    def _read(self) -> tuple[Capture, Callable[[], Solution]]:
        """The working copies, and a function that places them under the masks that exist when it is called."""
        folder, masks, longest = self.working.photos, self.working.masks, max(self.photo_size, SEARCH_SIZE)
        if isinstance(self.found, Import):
            capture, solution = adopt(self.found, folder, masks, longest, self.progress)
            return capture, lambda: solution
        capture, saved = ingest_once(self.found, self.cache, longest, self.progress), self.cache / "matches.safetensors"
        capture.require_enough()
        matcher = Matcher(capture.frames, folder, masks, self.progress)
        if not saved.exists():
            matcher.first_pass().write(saved)
        return capture, lambda: solve(matcher, Matches.read(saved))

    def _measure(
        self, capture: Capture, solution: Solution, known: KnownDistance | None
    ) -> tuple[Assembly, list[DepthMap]]:
        if not solution.merit or np.bincount(solution.part[solution.part >= 0]).max() < self.least:
            raise _Apart
        remove(self.cache / "out")
        target = Pictures(self.cache / "out" / "photos", self.files.masks)
        assembly = assemble(solution, capture.frames, self.working, target, self.photo_size, self.progress)
        measured = [k for k, view in enumerate(assembly.scene.views) if known and view.name == known.between]
        if known and known.pixels and not measured:
            example = assembly.scene.views[0].name
            raise RoomreelError(f"{known.between} is not a placed photo. Name one as in photos/, such as {example}.")
        return assembly, depth_maps(assembly.scene, measured, self.progress)
