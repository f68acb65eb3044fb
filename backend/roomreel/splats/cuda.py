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
from roomreel.splats.rasteriser import BLACK, DILATION, Colour, Gradients, Tone


class GsplatRasteriser:
    """`rasterization` is gsplat's function of that name."""

    def __init__(self, rasterization: Callable[..., tuple[Tensor, Tensor, dict[str, Any]]], device: str) -> None:
        self.name = f"gsplat on {device}"
        self._rasterization, self._device = rasterization, device
        self._taps = self.upload(model.SSIM_TAPS)
        self._pieces = self.upload(np.array([model.TONE_STARTS, model.TONE_WIDTHS]))  # (2, K)

    def upload(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self._device).contiguous()

    def download(self, array: Tensor) -> NDArray[Any]:
        return array.cpu().numpy()

    def select(self, table: Tensor, ids: Ints) -> Tensor:
        return table.index_select(1, self.upload(ids))

    def render(
        self,
        rows: Tensor,
        camera: Camera,
        background: Colour = BLACK,
        tone: Tone | None = None,
        dilation: float = DILATION,
    ) -> Tensor:
        rows = rows.detach().requires_grad_()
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
            eps2d=dilation,
            sh_degree=degree,
            packed=False,
            render_mode="RGB+D",
            absgrad=True,
        )
        planes, alpha = planes[0].permute(2, 0, 1), alpha[0].permute(2, 0, 1)  # (4, H, W), (1, H, W)
        self._centres, self._camera = meta["means2d"], camera
        colours = planes[:3] + (1 - alpha) * self.upload(np.array(background, np.float32))[:, None, None]
        self._leaves = [rows]
        if tone is not None:
            self._leaves.append(leaf := self.upload(tone).requires_grad_())
            levels, (starts, widths) = colours * leaf[:3, None, None], self._pieces
            colours = torch.minimum((levels[..., None] - starts).relu(), widths) @ leaf[3:]
        self._image = torch.cat([colours, planes[3:]])  # (4, H, W)
        return torch.cat([colours, alpha, planes[3:]]).detach()

    def picture(self, rows: Tensor, camera: Camera, tone: Tone | None = None) -> Pixels:
        with torch.no_grad():
            levels = (self.render(rows, camera, tone=tone)[:3] * 255 + 0.5).clamp(0, 255)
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
            loss = loss + model.SQUARED_WEIGHT * (x - y).square().mean()
            return loss.detach(), torch.cat([*torch.autograd.grad(loss, x), torch.zeros_like(x[:1])])

    def backward(self, d_image: Tensor, thrift: float = 0.0) -> Gradients:
        gradients, *d_tone = torch.autograd.grad(self._image, self._leaves, d_image)
        gradients[:, layout.PULL] = self._centres.absgrad[0].norm(dim=-1)
        ids = gradients[:, layout.LOGIT_OPACITY].nonzero()[:, 0]
        shown, (forward, position) = gradients[ids], self.upload(self._camera.world_from_camera[:3, 2:].T).float()
        offsets, d_means = self._leaves[0].detach()[ids, layout.MEAN] - position, shown[:, layout.MEAN]
        shown[:, layout.PIXEL] = offsets @ forward / float(self._camera.lens[0])
        d_pose = -torch.cat([torch.linalg.cross(offsets, d_means), d_means], dim=1).sum(dim=0)
        return Gradients(ids, shown, d_pose, *d_tone)

    def adam(self, table: Tensor, gradients: Gradients, rates: Floats, finest: float, largest: float) -> None:
        gradient, (rows, first, second) = gradients.rows.nan_to_num(0, 0, 0), table[:, gradients.ids]
        least, now = second[:, layout.PIXEL], gradient[:, layout.PIXEL]
        pixel = torch.where(least > 0, torch.minimum(least, now), now)
        first, second = torch.lerp(gradient, first, model.BETA_1), torch.lerp(gradient * gradient, second, model.BETA_2)
        rows = rows - self.upload(rates.astype(np.float32)) * first / (second.sqrt() + model.EPSILON)
        floor = (finest * pixel[:, None]).log()
        own = rows[:, layout.CEILING, None]
        ceiling = torch.where(own > 0, own, largest).clamp(max=largest).log()
        rows[:, layout.LOG_SCALE] = torch.minimum(torch.maximum(rows[:, layout.LOG_SCALE], floor), ceiling)
        second[:, layout.PIXEL] = pixel
        table[:, gradients.ids] = torch.stack([rows, first, second])
