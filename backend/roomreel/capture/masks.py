"""Finding people and vehicles with DETR, and the mask files that hide them."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from safetensors.numpy import load_file
from scipy.special import softmax

from roomreel.core.arrays import Bools, Floats, Pixels, Size
from roomreel.core.images import fit_within, read_image, resize, write_image
from roomreel.core.models import load_model, run_model

_MODEL = "facebook/detr-resnet-50"
_KINDS = frozenset({"person", "bicycle", "car", "motorcycle", "bus", "truck"})
_SIZE = 512
_MIN_SCORE = 0.7
_MARGIN = 0.08

_RESNET_NAMES = (
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    (r"\.downsample\.0\.", ".shortcut.convolution."),
    (r"\.downsample\.1\.", ".shortcut.normalization."),
    (r"\.conv(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.normalization."),
    (r"\.layer(\d)\.", lambda found: f".encoder.stages.{int(found[1]) - 1}.layers."),
)
"""From timm's names for ResNet-50 to those of transformers, whose own ResNet needs neither timm nor torchvision."""


class Detector:
    """Raises `ModelUnavailable` when made, if there is no model to be had."""

    def __init__(self) -> None:
        self._model = load_model("ROOMREEL_DETECTOR", _MODEL, _load_detr)
        self._wanted = [index for index, label in self._model.config.id2label.items() if label in _KINDS]

    def boxes(self, pixels: Pixels) -> Floats:
        """(N, 4) left, top, right and bottom in pixels, with a margin."""
        size = pixels.shape[1], pixels.shape[0]
        logits, boxes = run_model(self._model, resize(pixels, fit_within(size, _SIZE)), "logits", "pred_boxes")
        boxes = boxes[softmax(logits, axis=1)[:, self._wanted].sum(axis=1) > _MIN_SCORE]
        centre, half = boxes[:, :2], boxes[:, 2:] * (0.5 + _MARGIN)
        return np.asarray(np.hstack([centre - half, centre + half]).clip(0, 1) * np.tile(size, 2))


def _load_detr(transformers: Any, name: str) -> Any:
    import torch

    settings = transformers.DetrConfig.get_config_dict(name)[0]
    if settings.get("model_type") != "detr":
        raise ValueError("it is not a DETR")
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    config = transformers.DetrConfig(backbone_config=backbone, id2label=settings["id2label"])
    weights = {}
    for key, array in load_file(transformers.utils.cached_file(name, "model.safetensors")).items():
        for pattern, replacement in _RESNET_NAMES:
            key = re.sub(pattern, replacement, key)
        weights[key] = torch.from_numpy(array)
    load = transformers.DetrForObjectDetection.from_pretrained
    model, report = load(None, config=config, state_dict=weights, output_loading_info=True)
    if report["missing_keys"]:
        raise ValueError("its backbone is not a ResNet-50")
    return model


def mask_file(folder: Path, name: str) -> Path:
    """Named as COLMAP expects it."""
    return folder / f"{name}.png"


def write_mask(file: Path, size: Size, boxes: Floats) -> None:
    mask = np.full((size[1], size[0], 3), 255, np.uint8)
    for left, top, right, bottom in np.rint(boxes).astype(int).tolist():
        cv2.rectangle(mask, (left, top), (right, bottom), (0, 0, 0), cv2.FILLED)
    write_image(file, mask)


def read_mask(file: Path, size: Size | None = None) -> Bools:
    """True where the picture may be used."""
    return np.asarray(read_image(file, size)[:, :, 0] == 255)


def read_boxes(file: Path) -> Floats:
    """(N, 4) as from `Detector.boxes`, one around each masked area."""
    left, top, width, height, _ = cv2.connectedComponentsWithStats((~read_mask(file)).view(np.uint8))[2][1:].T
    return np.column_stack([left, top, left + width, top + height]).astype(float)


def usable_at(file: Path, xy: Floats) -> Bools:
    """Whether each pixel (N, 2) may be used. Without a mask file, all may."""
    if not file.exists():
        return np.ones(len(xy), bool)
    mask = read_mask(file)
    x, y = np.clip(xy, 0, np.subtract(mask.shape[::-1], 1)).astype(int).T
    return np.asarray(mask[y, x])
