"""The interface between the trainer or renderer and a device, and the image model that every device follows."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from roomreel.core.arrays import Floats, Ints, Pixels
from roomreel.core.cameras import Camera

Array = Any
"""An array on the rasteriser's device: numpy's or torch's. Callers use only the indexing that the two share."""
Colour = tuple[float, float, float]
BLACK = (0.0, 0.0, 0.0)

NEAR = 0.1
"""Metres. Nearer splats are not drawn."""
DILATION = 0.3
"""Square pixels added to the variance of each projected splat."""
MIN_ALPHA = 1 / 255
MAX_ALPHA = 0.999

SSIM_SHARE = 0.2
"""The loss is this much of 1 - SSIM, and for the rest the mean absolute error."""
SQUARED_WEIGHT = 2.0
"""Of the mean squared error on top, which draws splats to the few large errors at hard edges."""
SSIM_WINDOW = 11
_BELL = np.exp(-0.5 * ((np.arange(SSIM_WINDOW) - SSIM_WINDOW // 2) / 1.5) ** 2)
SSIM_TAPS = (_BELL / _BELL.sum()).astype(np.float32)
SSIM_C1, SSIM_C2 = 0.01**2, 0.03**2

TONE_STARTS = np.array([0, 0.0625, 0.125, 0.25, 0.5, 0.75, 1, 1.25], np.float32)
TONE_WIDTHS = np.diff(TONE_STARTS, append=np.float32(1e3))
Tone = Floats
"""(11,) float32. Gains for red, green and blue, then the slopes of a curve whose pieces begin at `TONE_STARTS`."""

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-15


@dataclass(frozen=True, eq=False)
class Gradients:
    """The gradients of the splats that showed in a picture."""

    ids: Array
    """(V,)"""
    rows: Array
    """(V, row width)"""
    pose: Array = None
    """(6,): in a turn of the camera about its centre, then in a shift, both in the world's axes. It counts how the
    splats' centres move, and not the far smaller change in their shapes and colours."""
    tone: Array = None
    """In the render's tone, if it had one."""


class Rasteriser(Protocol):
    """The work of one training step or one frame. A result is valid until the same method is called again."""

    name: str

    def upload(self, array: NDArray[Any]) -> Array: ...

    def download(self, array: Array) -> NDArray[Any]: ...

    def select(self, table: Array, ids: Ints) -> Array:
        """`table[:, ids]`, C-contiguous."""

    def render(
        self,
        rows: Array,
        camera: Camera,
        background: Colour = BLACK,
        tone: Tone | None = None,
        dilation: float = DILATION,
    ) -> Array:
        """(5, height, width): red, green, blue, alpha, and depth times alpha."""

    def picture(self, rows: Array, camera: Camera, tone: Tone | None = None) -> Pixels:
        """Render to a new 8-bit image on the host."""

    def loss(self, image: Array, photo: Array) -> tuple[Array, Array]:
        """The loss of a render against a uint8 photo (3, height, width), and its gradient (4, height, width) in the
        render's colours and depth. The last plane is zero, for the caller to add to.
        """

    def backward(self, d_image: Array, thrift: float = 0.0) -> Gradients:
        """Carry such a gradient in the last render back to its splats. It may be overwritten.

        The CPU's time goes on layers of faint, wide splats, so it adds to the loss `thrift` times the mean over pixels
        of the sum of log(alpha / MIN_ALPHA) over their splats. A GPU has no such need, and ignores it.
        """

    def adam(self, table: Array, gradients: Gradients, rates: Floats, finest: float, largest: float) -> None:
        """Update the splats that have gradients in `table`, which is (3, N, row width) with their two moments.

        `rates` are by column. A deviation stays over `finest` pixels of the splat's nearest photo, and under both
        `largest` metres and its own ceiling.
        """
