"""Made-up listings, clips and sounds, and reading films back."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import ExifTags, Image

from roomreel.edit.delivery.video import write_wav

SMALL = {"size": (192, 108), "fps": 10}
ROOMS = "1 bathroom", "2 garden", "3 bedroom", "4 kitchen", "5 kitchen", "6 front"
SECRET = np.array([255, 0, 255], np.uint8)


def texture(seed, size=(480, 320), tint=(1, 1, 1)):
    """Grey blobs of several sizes, which match nothing but themselves."""
    rng = np.random.default_rng(seed)
    layers = (cv2.resize(rng.normal(0, 1, (size[1] // n, size[0] // n)), size, interpolation=2) for n in (5, 12, 40))
    return ((140 + 25 * sum(layers))[..., None] * tint).clip(0, 255).astype(np.uint8)


def with_secret(pixels, box, cell=8):
    """Magenta and green squares in the pixels `box`. They average to grey, so any colour left is a leak."""
    left, top, right, bottom = box
    squares = (np.indices((bottom - top, right - left)) // cell).sum(axis=0) % 2
    pixels = pixels.copy()
    pixels[top:bottom, left:right] = np.where(squares[..., None], SECRET, 255 - SECRET)
    return pixels


def leak(pixels):
    return float(np.abs(pixels[..., 1] - pixels[..., ::2].mean(axis=-1)).max())


def listing(folder):
    folder.mkdir(parents=True)
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Owner Olsen"
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (47.0, 22.0, 11.0)}
    for seed, room in enumerate(ROOMS):
        Image.fromarray(texture(seed)).save(folder / f"{room}.jpg", exif=exif, quality=95)
    return folder


def write_clip(file, frames, fps=20, rotation=0):
    file.parent.mkdir(parents=True, exist_ok=True)
    with av.open(file, "w") as container:
        container.metadata["location"] = "+47.3697+008.5400/"
        stream = container.add_stream("libx264", fps, options={"crf": "14", "preset": "superfast", "g": "15"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = number, 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file


def tone(file, seconds, hertz, spans=None):
    times = np.arange(round(seconds * 48_000)) / 48_000
    on = sum((times >= a) & (times < b) for a, b in spans or [(0, seconds)])
    write_wav(file, np.tile((0.3 * np.sin(2 * np.pi * hertz * times) * on).astype(np.float32), (2, 1)))
    return file


def decode(file):
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24").astype(float) for frame in container.decode(video=0)]


def tags(file):
    with av.open(file) as container:
        return dict(container.metadata)


def change(file, edit):
    """As Notepad saves it."""
    edit(saved := json.loads(file.read_text("utf-8-sig")) if file.exists() else {})
    file.write_text(json.dumps(saved, indent=1, ensure_ascii=False), "utf-8-sig", newline="\r\n")


def change_board(project, edit):
    change(project / "storyboard.json", edit)


def hide(project, **privacy):
    change(project / "privacy.json", lambda saved: saved.update(privacy))
