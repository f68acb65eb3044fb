"""The rasteriser interface over gsplat and torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import conv2d

from roomreel.core.arrays import Floats, Ints, Pixels
from roomreel.core.cameras import Camera
from roomreel.splats import gaussians as layout
from roomreel.splats import rasteriser as model
from roomreel.splats.rasteriser import Colour, Gradients


class GsplatRasteriser:
    """`rasterization` is gsplat's function of that name."""

    def __init__(self, rasterization: Callable[..., tuple[Tensor, Tensor, dict[str, Any]]], device: str) -> None:
        self.name = f"gsplat on {device}"
        self._rasterization, self._device = rasterization, device
        self._taps = self.upload(model.SSIM_TAPS)

    def upload(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self._device).contiguous()

    def download(self, array: Tensor) -> NDArray[Any]:
        return array.cpu().numpy()

    def select(self, table: Tensor, ids: Ints) -> Tensor:
        return table.index_select(1, self.upload(ids))

    def render(self, rows: Tensor, camera: Camera, background: Colour = (0, 0, 0)) -> Tensor:
        self._rows = rows = rows.detach().requires_grad_()
        degree = layout.degree_of(rows.shape[1])
        higher = rows[:, layout.sh_columns(degree)].reshape(len(rows), degree * (degree + 2), 3)
        planes, alpha, meta = self._rasterization(
            means=rows[:, layout.MEAN],
            quats=rows[:, layout.WXYZ],
            scales=rows[:, layout.LOG_SCALE].exp(),
            opacities=rows[:, layout.LOGIT_OPACITY].sigmoid(),
            colors=torch.cat([rows[:, None, layout.BASE_COLOUR], higher], dim=1),
            viewmats=self.upload(camera.camera_from_world.astype(np.float32))[None],
            Ks=self.upload(camera.calibration.astype(np.float32))[None],
            width=int(camera.size[0]),
            height=int(camera.size[1]),
            near_plane=model.NEAR,
            eps2d=model.DILATION,
            sh_degree=degree,
            packed=False,
            render_mode="RGB+D",
            absgrad=True,
        )
        planes, alpha = planes[0].permute(2, 0, 1), alpha[0].permute(2, 0, 1)  # (4, H, W), (1, H, W)
        self._centres = meta["means2d"]
        self._colours = planes[:3] + (1 - alpha) * self.upload(np.array(background, np.float32))[:, None, None]
        return torch.cat([self._colours, alpha, planes[3:]]).detach()

    def picture(self, rows: Tensor, camera: Camera) -> Pixels:
        with torch.no_grad():
            levels = (self.render(rows, camera)[:3] * 255 + 0.5).clamp(0, 255)
        return self.download(levels.to(torch.uint8).permute(1, 2, 0).contiguous())

    def loss(self, image: Tensor, photo: Tensor) -> tuple[Tensor, Tensor]:
        x, y = image[:3].detach().requires_grad_(), photo / 255
        maps = torch.cat([x, y, x * x + y * y, x * y])[None]  # (1, 12, H, W)
        taps = self._taps.expand(12, 1, 1, -1)
        # TF32, cuDNN's default, has too few digits for a variance taken as a difference of squares.
        with torch.backends.cudnn.flags(enabled=False):
            mean_x, mean_y, squares, products = conv2d(conv2d(maps, taps, groups=12), taps.mT, groups=12)[0].chunk(4)
            means, mixed = mean_x * mean_x + mean_y * mean_y, mean_x * mean_y
            light = (2 * mixed + model.SSIM_C1) / (means + model.SSIM_C1)
            pattern = (2 * (products - mixed) + model.SSIM_C2) / (squares - means + model.SSIM_C2)
            loss = torch.lerp((x - y).abs().mean(), 1 - (light * pattern).mean(), model.SSIM_SHARE)
            return loss.detach(), torch.autograd.grad(loss, x)[0]

    def backward(self, d_colours: Tensor, thrift: float = 0.0) -> Gradients:
        (gradients,) = torch.autograd.grad(self._colours, self._rows, d_colours)
        gradients[:, layout.PULL] = self._centres.absgrad[0].norm(dim=-1)
        ids = gradients[:, layout.LOGIT_OPACITY].nonzero()[:, 0]
        return Gradients(ids, gradients[ids])

    def adam(
        self, rows: Tensor, first: Tensor, second: Tensor, gradients: Gradients, rates: Floats, ceilings: Floats
    ) -> None:
        ids, gradient = gradients.ids, gradients.rows.nan_to_num(0, 0, 0)
        first[ids] = mean = torch.lerp(gradient, first[ids], model.BETA_1)
        second[ids] = square = torch.lerp(gradient * gradient, second[ids], model.BETA_2)
        rate, ceiling = self.upload(np.array([rates, ceilings], np.float32))
        rows[ids] = torch.minimum(rows[ids] - rate * mean / (square.sqrt() + model.EPSILON), ceiling)
