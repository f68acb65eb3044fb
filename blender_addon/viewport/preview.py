"""Keeping each viewport supplied with the backend's picture of what it looks at."""

import time
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roomreel_protocol import messages as m
from roomreel_protocol.client import Call

from ..backend import advice, link
from ..errors import EXPECTED
from ..scene import axes

_MOVING_SIDE, _RESTING_SIDE = 640, 1280
"""Of the picture, at the most, while the view moves and once it has rested."""
_REST_SECONDS, _FORGET_SECONDS, _RETRY_SECONDS = 0.3, 600.0, 10.0


@dataclass(frozen=True)
class View:
    """What a viewport wants drawn. Equal views give equal pictures."""

    project: str
    version: int
    """Changes with the splats' file."""
    device: Literal["auto", "cpu", "cuda"]
    pose: tuple[float, ...]
    projection: tuple[float, ...]
    size: m.Size

    def request(self, side: int) -> m.Preview:
        scale = min(1, side / max(self.size))
        size = max(16, round(self.size[0] * scale)), max(16, round(self.size[1] * scale))
        lens = axes.pinhole_of_projection(np.reshape(self.projection, (4, 4)), size)
        return m.Preview(self.project, m.Camera(np.reshape(self.pose, (4, 4)), lens, size), self.device, depth=True)


@dataclass(eq=False)
class Feed:
    wanted: View
    since: float
    """When the view last changed."""
    asked: tuple[View, int] | None = None
    planes: m.Array | None = None
    """(height, width, 4): the latest picture's sRGB from 0 to 1, and its depth."""
    texture: object = None
    """The drawing code's copy of `planes`. A new picture clears it."""


problem: str | None = None
"""Why there is no preview, for the sidebar."""
_feeds: dict[Hashable, Feed] = {}
_pending: tuple[Feed, Call[m.Frame]] | None = None
_failed_at = -np.inf


def want(viewport: Hashable, view: View) -> Feed:
    feed = _feeds.pop(viewport, None) or Feed(view, time.monotonic())
    if feed.wanted != view:
        feed.wanted, feed.since = view, time.monotonic()
    _feeds[viewport] = feed
    return feed


def idle() -> bool:
    """Whether every viewport has the best picture that it will get."""
    return _pending is None and all(feed.asked == (feed.wanted, _RESTING_SIDE) for feed in _feeds.values())


def advance() -> bool:
    """Take a picture that has come, and ask for the next. Never waits. Return whether there is something new."""
    global _failed_at, _pending, problem
    now = time.monotonic()
    if now - _failed_at < _RETRY_SECONDS:
        return False
    try:
        if not (client := link.client()):
            return False
        if _pending and not _pending[1].done:
            return False
        answered, _pending = _pending, None
        # The next one is rendered while this one is unpacked and drawn.
        for viewport, feed in list(_feeds.items()):
            ask = feed.wanted, _RESTING_SIDE if now - feed.since > _REST_SECONDS else _MOVING_SIDE
            if feed.asked not in (ask, (feed.wanted, _RESTING_SIDE)):
                feed.asked, _pending = ask, (feed, client.send(feed.wanted.request(ask[1])))
                _feeds[viewport] = _feeds.pop(viewport)
                break
            if now - feed.since > _FORGET_SECONDS:
                del _feeds[viewport]
        if answered:
            _unpack(answered[1].result(), answered[0])
            problem = None
        return answered is not None
    except EXPECTED as error:
        problem, _failed_at = advice.for_blender(str(error)), now
        forget()
        return True


def forget(*_: object) -> None:
    global _pending
    _feeds.clear()
    _pending = None


def _unpack(frame: m.Frame, feed: Feed) -> None:
    planes = np.empty((*frame.pixels.shape[:2], 4), np.float32)
    for channel in range(3):
        np.multiply(frame.pixels[..., channel], np.float32(1 / 255), out=planes[..., channel])
    planes[..., 3] = frame.depth
    feed.planes, feed.texture = planes, None
