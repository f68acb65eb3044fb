"""The one trainer, over either rasteriser."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomreel.capture.workers import map_threads
from roomreel.core.arrays import Pixels
from roomreel.core.errors import Cancelled
from roomreel.core.images import read_image
from roomreel.core.progress import SILENT, Progress
from roomreel.scene.model import Scene
from roomreel.splats import schedule
from roomreel.splats.blanks import flatten_blanks
from roomreel.splats.exposure import Exposure
from roomreel.splats.floaters import Route
from roomreel.splats.gains import measure_gains
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import Rasteriser
from roomreel.splats.refine import refine
from roomreel.splats.schedule import Effort
from roomreel.splats.start import first_splats, typical_depth
from roomreel.splats.state import State
from roomreel.splats.targets import Target

_CLEAR_EVERY = 1000
_THRIFT = 3e-5
"""See `Rasteriser.backward`. More makes steps quicker, and costs quality."""
_LARGEST = 0.2
"""Of a splat's deviation, as a share of the typical depth. Unchecked, one grows into a backdrop behind walls that then
never become opaque, and it vanishes as soon as the camera tilts."""
_FADE = 0.008
"""Opacity lost at each refinement, which clears the faint floaters that only fit one photo."""
_SAMPLES = 120
"""Along a photo's longer side, where depth is kept flat and the error is measured."""
_CHECKPOINT_SECONDS, _PREVIEW_SECONDS = 30.0, 5.0
_FINEST, _DILATION = 0.5, 0.2
"""In pixels and square pixels. Splats that lean on the renderer's dilation turn to needles in a film larger than
the photos, so training gives them less of it, and a least size of their own."""


class Trainer:
    """Fits splats to a scene's photos, and keeps them clear of `route`."""

    def __init__(
        self,
        scene: Scene,
        effort: Effort,
        rasteriser: Rasteriser,
        route: Route | None = None,
        progress: Progress = SILENT,
    ) -> None:
        self._scene, self._views, self._effort, self._rasteriser = scene, scene.views, effort, rasteriser
        self._route, self._progress, self._depth = route, progress, typical_depth(scene)
        self._photos = map_threads(
            "Reading photos", lambda v: read_image(v.file, effort.size_of(v)), scene.views, progress
        )
        self._targets: dict[int, Target] = {}
        self._one = rasteriser.upload(np.ones(1, np.float32))
        """Multiplying by this makes floats of bytes, in numpy and in torch alike."""

    def first_state(self) -> State:
        gains = measure_gains(self._scene, self._photos)
        return State.first(first_splats(self._scene, self._photos, self._effort.splats // 2), gains, self._rasteriser)

    def run(self, checkpoint: Path, key: str, show: Callable[[Pixels], None]) -> State:
        """Train to the end, resuming from `checkpoint` if it was saved under `key`. `show` is given previews."""
        rasteriser, progress = self._rasteriser, self._progress
        if state := State.from_checkpoint(checkpoint, key, rasteriser):
            progress.note(f"Resuming training at step {state.step}")
        else:
            state = self.first_state()
        progress.update("Preparing the kernels")
        rehearsal = deepcopy(replace(state, table=rasteriser.upload(rasteriser.download(state.table[:, :16]))))
        self._learn(rehearsal, 0)  # So that compiling takes nothing from the budget.
        self._refine(rehearsal)
        saved = shown = state.seconds
        try:
            while state.done < 1:
                progress.update("Training splats", state.done)
                self.step(state)
                if state.seconds > shown + _PREVIEW_SECONDS or state.done >= 1:
                    show(self._preview(state))
                    shown = state.seconds
                if state.seconds > saved + _CHECKPOINT_SECONDS:
                    state.save(checkpoint, key, rasteriser)
                    saved = state.seconds
        except (Cancelled, KeyboardInterrupt):
            state.save(checkpoint, key, rasteriser)
            raise
        progress.update("Training splats", 1.0)
        return state

    def step(self, state: State) -> None:
        """Learn from one photo, and move on along the schedule."""
        began, effort = time.perf_counter(), self._effort
        spent = effort.share_spent(state.step, state.seconds)
        epoch, turn = divmod(state.step, len(self._views))
        self._learn(state, int(np.random.default_rng(epoch).permutation(len(self._views))[turn]))
        state.step += 1
        if schedule.refines_at(state.step, state.done):
            self._refine(state)
        state.seconds += time.perf_counter() - began

        # What is left of the schedule is spread over what is left of the budget.
        next_size, left = schedule.next_size_at(state.done), 1 - effort.share_spent(state.step, state.seconds)
        state.done = 1 - (1 - state.done) * max(left, 0) / (1 - spent)
        if effort.psnr and (state.psnr or 0) >= effort.psnr:
            state.done = max(state.done, next_size)
        if next_size <= state.done < 1:
            state.errors[:] = np.nan
        if self._route and (state.step % _CLEAR_EVERY == 1 or state.done >= 1):
            state.table = self._route.clear(state.table, self._rasteriser)

    def result(self, state: State) -> tuple[Gaussians, Exposure]:
        rows, gains = self._rasteriser.download(state.table[0]), state.corrections.gains[0]
        splats = Gaussians(rows[np.isfinite(rows).all(axis=1)])
        if not gains.size:
            return splats, Exposure()
        cameras = [view.camera for view in self._views]
        return splats, Exposure.fit(cameras, gains, np.exp(state.corrections.slopes[0]), self._depth, splats)

    def _learn(self, state: State, index: int) -> None:
        rasteriser, corrections, target = self._rasteriser, state.corrections, self._target(index, state.done)
        rng, rows = np.random.default_rng(state.step), state.table[0]
        camera = corrections.camera(index, target.camera, self._depth)
        # Behind a changing background, only opaque surfaces match the photos.
        red, green, blue = rng.random(3)
        image = rasteriser.render(rows, camera, (red, green, blue), corrections.tone(index), _DILATION)
        _, d_image = rasteriser.loss(image, target.photo)

        pitch = max(1, round(max(camera.size) / _SAMPLES))
        grid = (..., *(slice(int(start), None, pitch) for start in rng.integers(pitch, size=2)))
        levels = target.photo[grid] * self._one
        flatten_blanks(image[4][grid], levels, d_image[3][grid])
        errors = ((image[:3][grid].clip(0, 1) * 255 - levels) ** 2).mean(0).reshape(-1)
        if target.mask is not None:
            d_image *= target.mask
            errors = errors[target.mask[grid].reshape(-1)]
        state.errors[index] = float(errors.sum()) / max(len(errors), 1)

        gradients = rasteriser.backward(d_image, _THRIFT)
        rates = schedule.rates_at(rows.shape[1], self._depth, state.done)
        rasteriser.adam(state.table, gradients, rates, _FINEST, _LARGEST * self._depth)
        corrections.learn_pose(index, rasteriser.download(gradients.pose), state.done)
        if gradients.tone is not None:
            corrections.learn_tone(index, rasteriser.download(gradients.tone), state.done)

    def _refine(self, state: State) -> None:
        rasteriser, width = self._rasteriser, self._effort.width_at(state.done)
        state.table = refine(state.table, self._effort.splats_at(state.done), _FADE, rasteriser)
        if (more := width - state.table.shape[2]) > 0:
            state.table = rasteriser.upload(np.pad(rasteriser.download(state.table), [(0, 0), (0, 0), (0, more)]))

    def _target(self, index: int, done: float) -> Target:
        view = self._views[index]
        size = schedule.size_at(self._effort.size_of(view), done)
        if index not in self._targets or self._targets[index].camera.size != size:
            self._targets[index] = Target.of(view, self._photos[index], size, self._rasteriser)
        return self._targets[index]

    def _preview(self, state: State) -> Pixels:
        """The middle photo, beside the splats from its camera."""
        index = len(self._views) // 2
        camera = self._views[index].camera.resized(self._effort.size_of(self._views[index]))
        render = self._rasteriser.picture(state.table[0], camera, state.corrections.tone(index))
        return np.hstack([self._photos[index], render])
