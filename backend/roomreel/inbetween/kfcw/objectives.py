"""Draws training batches for the two objectives, multiview inpainting and view interpolation, and scores them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d, normalize

from roomreel.core.arrays import Bools, Ints
from roomreel.inbetween.kfcw.corpus import JITTER_EVERY, Corpus
from roomreel.inbetween.kfcw.frames import STRIDE, Frames, coarsen, noise_schedule

_KEY_ODDS = {2: 0.76, 3: 0.16, 4: 0.05, 5: 0.03}
_SHORTEST_SPAN = JITTER_EVERY
_THINNED = 3
"""Frames kept in each gap of a thinned clip. Neighbours are so alike that more clips teach more than whole ones."""
_TARGET_NOISED = 0.8
_BROAD_WEIGHT = 4
_MOST_CAST = 3
_NEARBY = 20
"""Multiview conditions are within so many pictures of the target, so that on a long walk they show the same room."""
_JITTERED, _MASKED, _GUIDED, _PURE_NOISE = 0.4, 0.3, 0.4, 0.4
"""Shares of the examples."""


@dataclass(frozen=True, eq=False)
class Batch:
    frames: Frames
    truth: Tensor
    """(B, F, C, h, w)"""
    scored: Tensor
    """(B, F, 1, h, w), true on the noised cells that show no transient."""

    def loss(self, predicted: Tensor) -> Tensor:
        """Squared error, weighted up to five times where there is little noise and so little to get wrong."""
        weights = self.scored / self.frames.noise.square().clamp(min=0.2)
        error = (predicted - self.truth) * self.scored
        # Most of a latent's variance is grain that no small model can foresee. Shapes and colours count for more.
        broad = avg_pool2d(error.flatten(0, 1), 3, 1, 1).view_as(error)
        squares = (error.square() + _BROAD_WEIGHT * broad.square()).mean(2, keepdim=True)
        return (squares * weights).sum() / self.scored.sum().clamp(min=1)


class Objectives:
    def __init__(self, corpus: Corpus, grain: int, device: torch.device) -> None:
        self._corpus, self._grain, self._device = corpus, grain, device
        self._signals = noise_schedule().alphas_cumprod.sqrt()
        self._jittered: Bools = corpus.jittered.numpy()
        self._copy = self._jittered.cumsum() - 1
        self._take = corpus.opens_take.numpy().cumsum()
        run = (~corpus.follows).numpy().cumsum()
        self._ahead = np.searchsorted(run, run, "right") - np.arange(len(run)) - 1  # Pictures left in each one's run.

    @property
    def has_clips(self) -> bool:
        return bool(self._ahead.max() >= _SHORTEST_SPAN)

    def multiview(self, rng: np.random.Generator, batch: int) -> Batch:
        """One to four condition photos, then a target of which a fifth stays clean."""
        count = int(rng.integers(1, 5))
        rows = np.empty((batch, count + 1), int)
        for row, target in zip(rows, rng.integers(len(self._take), size=batch), strict=True):
            near = np.arange(max(target - _NEARBY, 0), min(target + _NEARBY + 1, len(self._take)))
            near = near[(self._take[near] == self._take[target]) & (near != target)]
            row[:] = [*rng.choice(near, count, replace=len(near) < count), target]
        is_key = np.arange(count + 1) < count
        height, width = self._corpus.latents.shape[2:]
        patches = torch.from_numpy(rng.random((batch, 1, height // 2, width // 2)))
        noised = interpolate(patches, scale_factor=2) < _TARGET_NOISED
        noised = noised & torch.from_numpy(~is_key)[:, None, None]
        jitter = is_key & (rng.random(rows.shape) < _JITTERED)
        return self._batch(rng, rows, np.arange(count + 1.0), is_key, rows[:, -1], jitter, noised)

    def interpolation(self, rng: np.random.Generator, batch: int, whole: bool) -> Batch:
        """Clips of 16(n - 1) + 1 frames about n keyframes, or unless `whole`, a few frames of each of their gaps.

        A thinned gap spans 4 to 16 pictures, whose indices are stretched to 16. So one run gives many speeds.
        """
        longest = int(self._ahead.max())
        gaps = min(int(rng.choice(list(_KEY_ODDS), p=list(_KEY_ODDS.values()))) - 1, max(longest // STRIDE, 1))
        span = STRIDE if whole else int(rng.integers(_SHORTEST_SPAN, STRIDE + 1))
        relit = rng.random() < _JITTERED
        span = min(span, longest)
        span -= span % JITTER_EVERY * relit
        between = [rng.permutation(span - 1)[: span if whole else _THINNED] + 1 + gap * span for gap in range(gaps)]
        offsets = np.sort(np.concatenate([np.arange(gaps + 1) * span, *between]))
        starts = np.flatnonzero((self._ahead >= gaps * span) & (self._jittered | (not relit)))
        batch = max(round(batch * (_THINNED + 2) / len(offsets)), 1)
        backwards = rng.random((batch, 1)) < 0.5
        rows = rng.choice(starts, (batch, 1)) + np.where(backwards, offsets[-1] - offsets, offsets)
        is_key = offsets % span == 0
        # As in use, the frames between take the light of one keyframe. Mostly, that one is left as it is.
        lit = rows[np.arange(batch), rng.choice(np.flatnonzero(is_key), batch)]
        jitter = is_key & relit & ((rows != lit[:, None]) | (rng.random((batch, 1)) < 0.15))

        index = offsets * STRIDE / span
        keys = torch.from_numpy(is_key)[:, None, None]
        guided, masked = (torch.from_numpy(rng.random((batch, 1, 1, 1)) < share) for share in (_GUIDED, _MASKED))
        holes = self._blobs(rng, batch, 1)
        # What a guide lacks, no photo saw: the keyframes lose it too, with a margin.
        unseen = max_pool2d(holes.float(), 3, 1, 1) > 0
        hidden = torch.where(guided, unseen, masked & self._blobs(rng, batch, len(index)))
        return self._batch(rng, rows, index, is_key, lit, jitter, torch.where(keys, hidden, holes | ~guided))

    def _blobs(self, rng: np.random.Generator, batch: int, frames: int) -> Tensor:
        """(B, F, h, w), true on a few smooth regions that cover up to three tenths of each frame."""
        coarse = torch.from_numpy(rng.standard_normal((batch, frames, 3, 4), np.float32))
        field = interpolate(coarse, self._corpus.latents.shape[2:], mode="bicubic", align_corners=True)
        ranks = field.flatten(2).argsort().argsort().view_as(field) / field[0, 0].numel()
        return ranks < torch.from_numpy(rng.uniform(0.03, 0.3, (batch, frames, 1, 1)))

    def _cast(self, rng: np.random.Generator, batch: int) -> Tensor:
        """(B, 1, C, 1, 1): a change of colour for whole examples, borrowed from the corpus's jittered copies.

        Without it the truth is always in ordinary light, and the model learns to make that whatever it is asked for.
        """
        rows = rng.choice(np.flatnonzero(self._jittered), batch)
        change = self._corpus.jittered_latents[self._copy[rows]].float() - self._corpus.latents[rows]
        strength = torch.from_numpy(rng.uniform(0, _MOST_CAST, (batch, 1, 1, 1))).float()
        return (change.mean((2, 3), keepdim=True) * strength)[:, None]

    def _batch(
        self,
        rng: np.random.Generator,
        rows: Ints,
        index: np.ndarray,
        is_key: Bools,
        lit: Ints,
        jitter: Bools,
        noised: Tensor,
    ) -> Batch:
        """From pictures `rows` (B, F) in the light of `lit` (B,). `noised` (B, F, h, w) on a keyframe hides it."""
        corpus, keys = self._corpus, torch.from_numpy(is_key)
        truth, lights = corpus.latents[rows], corpus.lights[np.where(is_key, rows, lit[:, None])]
        jitter = jitter & self._jittered[rows]
        copies, swapped = self._copy[rows[jitter]], torch.from_numpy(jitter)
        truth[swapped], lights[swapped] = corpus.jittered_latents[copies], corpus.jittered_lights[copies]
        truth, transient = truth.float() + self._cast(rng, len(rows)), corpus.transient[rows]
        noised = coarsen(noised | transient, self._grain)[:, :, None]

        top = len(self._signals) - 1
        levels = np.where(rng.random(len(rows)) < _PURE_NOISE, top, rng.integers(0, top, len(rows)))
        signal = torch.where(noised, (self._signals[levels][:, None] * ~keys)[..., None, None, None], 1.0)
        noise = torch.from_numpy(rng.standard_normal(truth.shape, np.float32))
        latents = signal * truth + (1 - signal**2).sqrt() * noise
        frames = Frames(latents, signal, normalize(lights.float(), dim=2), torch.tensor(index).float(), keys)
        scored = noised & ~transient[:, :, None] & ~keys[:, None, None, None]
        return Batch(frames.to(self._device), truth.to(self._device), scored.to(self._device))
