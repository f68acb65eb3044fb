"""A plain-torch rasteriser: every splat at every pixel, in float64. Both real rasterisers are checked against it."""

import math

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from scipy.special import legendre

from roomreel.core.cameras import Camera
from roomreel.splats import gaussians as layout
from roomreel.splats.rasteriser import TONE_STARTS

torch.set_num_threads(1)  # The tensors are small, and spinning threads crawl on a busy machine.


def harmonics(directions, degree):
    """Real spherical harmonics from their definition, with the Condon-Shortley phase. (N, (degree + 1)^2)"""
    x, y, z = directions.unbind(-1)
    functions = []
    for band in range(degree + 1):
        for order in range(-band, band + 1):
            m = abs(order)
            norm = math.sqrt((2 * band + 1) / (4 * math.pi) * math.factorial(band - m) / math.factorial(band + m))
            polar = sum(c * z**power for power, c in enumerate(legendre(band).deriv(m).coeffs[::-1]))
            around = torch.complex(x, y) ** m * (-1) ** m * math.sqrt(2) if m else torch.complex(x * 0 + 1, y * 0)
            functions.append(norm * polar * (around.imag if order < 0 else around.real))
    return torch.stack(functions, -1)


def rotations(wxyz):
    w, x, y, z = torch.nn.functional.normalize(wxyz, dim=-1).unbind(-1)
    skew = torch.stack([0 * w, -z, y, z, 0 * w, -x, -y, x, 0 * w], -1).reshape(-1, 3, 3)
    return torch.eye(3) + 2 * w[:, None, None] * skew + 2 * skew @ skew


def draw(
    means, wxyz, scales, opacities, coefficients, camera, on_centres=lambda centres: centres, dilation=0.3, window=None
):
    """Premultiplied colour, alpha and depth, (5, height, width). `coefficients` is (N, (degree + 1)^2, 3)."""
    (width, height), (fx, fy, cx, cy) = camera.size, camera.lens.tolist()
    pose = torch.tensor(camera.world_from_camera)
    offsets = means - pose[:3, 3]
    x, y, z = (offsets @ pose[:3, :3]).unbind(-1)
    u = (x / z).clamp((-0.15 * width - cx) / fx, (1.15 * width - cx) / fx)
    v = (y / z).clamp((-0.15 * height - cy) / fy, (1.15 * height - cy) / fy)
    jacobian = torch.stack([fx / z, 0 * z, -fx * u / z, 0 * z, fy / z, -fy * v / z], -1).reshape(-1, 2, 3)
    half = jacobian @ pose[:3, :3].T @ (rotations(wxyz) * scales[:, None])
    conics = torch.linalg.inv(half @ half.mT + dilation * torch.eye(2))
    basis = harmonics(torch.nn.functional.normalize(offsets, dim=-1), math.isqrt(coefficients.shape[1]) - 1)
    colours = (torch.einsum("nk,nkc->nc", basis, coefficients) + 0.5).clamp(min=0)

    left, top, width, height = window or (0, 0, width, height)
    pixels = torch.cartesian_prod(top + torch.arange(height), left + torch.arange(width)).flip(-1) + 0.5
    d = pixels - on_centres(torch.stack([fx * x / z + cx, fy * y / z + cy], -1))[:, None]
    alphas = (opacities[:, None] * torch.exp(-0.5 * ((d @ conics) * d).sum(-1))).clamp(max=0.999)
    order = z.argsort(stable=True)
    alphas = torch.where((alphas >= 1 / 255) & (z > 0.1)[:, None], alphas, 0)[order]
    weights = alphas * torch.cumprod(1 - alphas, 0) / (1 - alphas)
    return (torch.column_stack([colours, torch.ones_like(z), z])[order].T @ weights).reshape(5, height, width)


def render(rows, camera, background=(0, 0, 0), tone=None, dilation=0.3, window=None):
    higher = rows[:, layout.sh_columns(layout.degree_of(rows.shape[1]))].unflatten(1, (-1, 3))
    coefficients = torch.cat([rows[:, None, layout.BASE_COLOUR], higher], 1)
    scales, opacities = rows[:, layout.LOG_SCALE].exp(), rows[:, layout.LOGIT_OPACITY].sigmoid()
    image = draw(
        rows[:, layout.MEAN],
        rows[:, layout.WXYZ],
        scales,
        opacities,
        coefficients,
        camera,
        dilation=dilation,
        window=window,
    )
    colours = image[:3] + (1 - image[3]) * torch.tensor(background)[:, None, None]
    return torch.cat([colours if tone is None else toned(colours, tone), image[3:]])


def toned(colours, tone):
    """Gains, then a curve written as a sum of hinges."""
    bends = torch.diff(tone[3:], prepend=tone.new_zeros(1))
    return ((colours * tone[:3, None, None])[..., None] - torch.tensor(TONE_STARTS)).relu() @ bends


def random_scene(seed, count, degree, size):
    """Splats of every shape in, round and behind a camera with an odd pose and lens."""
    rng = np.random.default_rng(seed)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.random(rng=rng).as_matrix(), rng.normal(size=3)
    lens = np.array([max(size), max(size), *size]) * rng.uniform([0.5, 0.5, 0.3, 0.3], [1, 1, 0.7, 0.7])
    camera = Camera(pose, lens, size)
    rows = np.zeros((count, layout.row_width(degree)), np.float32)
    rows[:, layout.MEAN] = camera.unproject(rng.uniform(-0.4, 1.4, (count, 2)) * size, rng.uniform(-0.5, 5, count))
    rows[:, layout.LOG_SCALE] = rng.uniform(-5, -1, (count, 3))
    rows[:, layout.WXYZ] = rng.normal(size=(count, 4))
    rows[:, layout.LOGIT_OPACITY] = rng.normal(0, 3, count)
    rows[:, layout.BASE_COLOUR] = rng.normal(size=(count, 3))
    higher = rows[:, layout.sh_columns(degree)]
    higher[:] = rng.normal(0, 0.3, higher.shape)
    return rows, camera


def ssim(x, y):
    """Wang et al. 2004, over the 11 x 11 windows that lie inside two (3, height, width) images."""
    bell = torch.exp(-((torch.arange(11).double() - 5) ** 2) / (2 * 1.5**2))

    def mean(image):
        return (image.unfold(1, 11, 1) @ bell).unfold(2, 11, 1) @ bell / bell.sum() ** 2

    mx, my = mean(x), mean(y)
    vx, vy, covariance = mean(x * x) - mx**2, mean(y * y) - my**2, mean(x * y) - mx * my
    return ((2 * mx * my + 1e-4) * (2 * covariance + 9e-4) / ((mx**2 + my**2 + 1e-4) * (vx + vy + 9e-4))).mean()
