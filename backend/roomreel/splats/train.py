"""The one trainer, over either rasteriser."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import minimum_filter

from roomreel.capture.masks import read_mask
from roomreel.core.arrays import Floats, Pixels, Size
from roomreel.core.cameras import Camera
from roomreel.core.errors import Cancelled
from roomreel.core.images import fit_within, read_image, resize
from roomreel.core.progress import Progress
from roomreel.scene.model import Scene, View
from roomreel.splats import gaussians as layout
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import SSIM_WINDOW, Array, Rasteriser
from roomreel.splats.refine import refine
from roomreel.splats.start import first_splats, typical_depth
from roomreel.splats.state import State

_REFINE_EVERY = 100
_GROWN_AT, _REFINED_AT = 0.5, 0.85
"""Shares of the run by which the budget is reached, and after which the set of splats stays as it is."""
_THRIFT = 4e-5
"""See `Rasteriser.backward`. This much takes about a third off a step's time, and nothing off held-out PSNR."""
_LARGEST = 0.2
"""Of a splat's deviation, as a share of the typical depth. Unchecked, one grows into a backdrop behind walls that then
never become opaque, and it vanishes as soon as the camera tilts."""
_FADE = 0.015
"""Opacity lost at each refinement, which clears the faint floaters that only fit one photo."""
_CHECKPOINT_SECONDS = 30.0


@dataclass(frozen=True)
class Effort:
    """How much training to do. It ends at whichever of `steps` and `seconds` comes first, and paces itself to that."""

    steps: int | None
    seconds: float
    longest_side: int
    """Photos are shrunk to this many pixels."""
    splats: int
    degree: int

    def size_of(self, view: View) -> Size:
        return fit_within(view.camera.size, self.longest_side)

    def share_done(self, state: State) -> float:
        return max(state.seconds / self.seconds, state.step / self.steps if self.steps else 0)


class Trainer:
    """Fits splats to a scene's photos."""

    def __init__(self, scene: Scene, effort: Effort, rasteriser: Rasteriser) -> None:
        self._scene, self._views, self._effort, self._rasteriser = scene, scene.views, effort, rasteriser
        with ThreadPoolExecutor() as pool:
            self._photos: list[Pixels] = list(pool.map(lambda v: read_image(v.file, effort.size_of(v)), scene.views))
        self._depth = typical_depth(scene)
        self._shrink = 0
        self._targets: list[tuple[Camera, Array, Array | None]] = []

    def first_state(self) -> State:
        start = first_splats(self._scene, self._photos, self._effort.splats // 2)
        return State.from_gaussians(start, self._rasteriser)

    def run(self, checkpoint: Path, key: str, progress: Progress) -> State:
        """Train to the end, resuming from `checkpoint` if it was saved under `key`."""
        rasteriser = self._rasteriser
        if state := State.from_checkpoint(checkpoint, key, rasteriser):
            progress.note(f"Resuming training at step {state.step}")
        else:
            state = self.first_state()
        progress.update("Preparing the kernels")
        self.step(State.from_gaussians(Gaussians(rasteriser.download(state.table[0, :16])), rasteriser), 0.0)
        saved = state.seconds
        try:
            while (done := self._effort.share_done(state)) < 1:
                progress.update("Training splats", done)
                self.step(state, done)
                if state.seconds > saved + _CHECKPOINT_SECONDS:
                    state.save(checkpoint, key, rasteriser)
                    saved = state.seconds
        except (Cancelled, KeyboardInterrupt):
            state.save(checkpoint, key, rasteriser)
            raise
        progress.update("Training splats", 1.0)
        return state

    def step(self, state: State, done: float) -> None:
        """Learn from one photo, at the share `done` of the way through the run."""
        began, rasteriser, effort = time.perf_counter(), self._rasteriser, self._effort
        epoch, turn = divmod(state.step, len(self._views))
        camera, photo, mask = self._target(np.random.default_rng(epoch).permutation(len(self._views))[turn], done)
        # Behind a changing background, only opaque surfaces match the photos.
        red, green, blue = np.random.default_rng(state.step).random(3)
        rows, first, second = state.table
        _, d_colours = rasteriser.loss(rasteriser.render(rows, camera, (red, green, blue)), photo)
        if mask is not None:
            d_colours *= mask
        gradients = rasteriser.backward(d_colours, _THRIFT)
        rasteriser.adam(rows, first, second, gradients, self._rates(rows.shape[1], done), self._ceilings(rows.shape[1]))
        state.step += 1

        if state.step % _REFINE_EVERY == 0 and done < _REFINED_AT:
            target = int(effort.splats * np.interp(done, [0, _GROWN_AT], [0.3, 1]))
            state.table = refine(state.table, target, _FADE, rasteriser)
            width = layout.row_width(min(effort.degree, int(done / 0.2)))
            if width > rows.shape[1]:
                wider = np.pad(rasteriser.download(state.table), [(0, 0), (0, 0), (0, width - rows.shape[1])])
                state.table = rasteriser.upload(wider)
        state.seconds += time.perf_counter() - began

    def _target(self, index: int, done: float) -> tuple[Camera, Array, Array | None]:
        """A camera, its photo (3, height, width) and any mask: small at first, when steps matter more than detail."""
        shrink = 4 if done < 0.1 else 2 if done < 0.5 else 1
        if shrink != self._shrink:
            self._shrink, self._targets = shrink, []
            for view, photo in zip(self._views, self._photos, strict=True):
                size = fit_within(self._effort.size_of(view), max(max(photo.shape) // shrink, 240))
                planes = self._rasteriser.upload(resize(photo, size).transpose(2, 0, 1))
                # SSIM carries a masked pixel's error as far as its window reaches.
                mask = view.mask and self._rasteriser.upload(
                    minimum_filter(read_mask(view.mask, size), 2 * SSIM_WINDOW)
                )
                self._targets.append((view.camera.resized(size), planes, mask))
        return self._targets[index]

    def _rates(self, width: int, done: float) -> Floats:
        rates = np.zeros(width)
        rates[layout.LOG_SCALE] = 1.5e-2
        rates[layout.WXYZ] = 4e-3
        rates[layout.LOGIT_OPACITY] = 4e-2
        rates[layout.BASE_COLOUR] = 8e-3
        rates[layout.sh_columns(layout.degree_of(width))] = 2.5e-4
        rates *= np.interp(done, [0.7, 1], [1, 0.2])
        rates[layout.MEAN] = self._depth * 4e-4 * 0.04**done
        return rates

    def _ceilings(self, width: int) -> Floats:
        ceilings = np.full(width, np.inf)
        ceilings[layout.LOG_SCALE] = np.log(_LARGEST * self._depth)
        return ceilings
