"""The two inner loops of stereo: how well each segment fits each plane, and which plane each should take."""

import numpy as np

from roomreel.core.arrays import Floats, Ints
from roomreel.splats.cpu.simd import kernel

NOISE = 3.0
"""The variance in grey levels below which a segment counts as blank."""


@kernel
def compare(samples: Floats, starts: Ints, other: Floats, homographies: Floats) -> Floats:
    """(3, segments, planes): the share in view, one minus the correlation, and the distance between mean colours.

    `samples` has a row of x, y, grey and two chromas for each pixel, by segment. `other` has those three and a
    fourth channel that is 0 where it must not be used. Pixel centres are whole numbers.
    """
    height, width = other.shape[:2]
    result = np.zeros((3, len(starts) - 1, len(homographies)), np.float32)
    one = np.float32(1)
    for segment in range(len(starts) - 1):
        own = samples[starts[segment] : starts[segment + 1]]
        for plane in range(len(homographies)):
            h = homographies[plane]
            n = a = b = aa = bb = ab = red = blue = np.float32(0)
            for k in range(len(own)):
                x, y = own[k, 0], own[k, 1]
                z = h[2, 0] * x + h[2, 1] * y + h[2, 2]
                if z < 1e-6:
                    continue
                z = one / z
                u, v = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) * z, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) * z
                if not (0 <= u < width - 1 and 0 <= v < height - 1):
                    continue
                i, j = np.uint32(v), np.uint32(u)
                if other[i, j, 3] == 0:
                    continue
                u, v, below, right = u - np.float32(j), v - np.float32(i), i + np.uint32(1), j + np.uint32(1)
                top = other[i, j, 0] * (one - u) + other[i, right, 0] * u
                bottom = other[below, j, 0] * (one - u) + other[below, right, 0] * u
                # Measured from the first sample, so that float32 keeps the variance of a bright blank wall.
                mine, theirs = own[k, 2] - own[0, 2], top * (one - v) + bottom * v - own[0, 2]
                n, a, b = n + one, a + mine, b + theirs
                aa, bb, ab = aa + mine * mine, bb + theirs * theirs, ab + mine * theirs
                red, blue = red + own[k, 3] - other[i, j, 1], blue + own[k, 4] - other[i, j, 2]
            if n >= 6:
                spread = (aa / n - (a / n) ** 2 + NOISE) * (bb / n - (b / n) ** 2 + NOISE)
                result[0, segment, plane] = n / len(own)
                result[1, segment, plane] = 1 - (ab / n - a * b / n**2 + NOISE) / np.sqrt(spread)
                result[2, segment, plane] = np.sqrt(0.3 * (a - b) ** 2 + red**2 + blue**2) / n
    return result


@kernel
def settle(costs: Floats, pairs: Ints, bonds: Floats, levels: Floats, order: Ints, change: float, rounds: int) -> Ints:
    """A label for each row of `costs`, by tree-reweighted message passing.

    Two neighbours pay their bond times `change` for different labels, and times the difference of the labels' `levels`
    at their border, up to 1. So a crease is cheap and a jump is not. `order` sorts each row of `levels`.
    """
    count, labels = costs.shape
    beliefs, messages = costs.copy(), np.zeros((len(pairs), 2, labels), np.float32)
    degrees = np.ones((2, count), np.float32)
    for side in range(2):
        degrees[side] = np.maximum(np.bincount(pairs[:, side], minlength=count), 1)
    shares = np.float32(1) / np.maximum(degrees[0], degrees[1])
    visits = np.argsort(pairs[:, 0]), np.argsort(-pairs[:, 1])
    stay, move = np.empty(labels, np.float32), np.empty(labels, np.float32)
    for turn in range(2 * rounds):
        side = turn % 2
        for edge in visits[side]:
            source, target, bond = pairs[edge, side], pairs[edge, 1 - side], bonds[edge]
            level, ranked, least = levels[edge], order[edge], np.float32(1e30)
            for k in range(labels):
                stay[k] = shares[source] * beliefs[source, k] - messages[edge, 1 - side, k]
                least = min(least, stay[k])
            from_below = from_above = np.float32(1e30)
            for k in ranked:
                from_below = min(from_below, stay[k] - bond * level[k])
                move[k] = from_below + bond * level[k]
            for k in ranked[::-1]:
                from_above = min(from_above, stay[k] + bond * level[k])
                move[k] = min(move[k], from_above - bond * level[k])
            for k in range(labels):
                message = min(stay[k], min(move[k], least + bond) + bond * np.float32(change)) - least
                beliefs[target, k] += message - messages[edge, side, k]
                messages[edge, side, k] = message
    # Each segment decides in turn, knowing the choices before it, so that ties do not break into a mosaic.
    chosen = np.zeros(count, np.int64)
    edges, at = visits[0], 0
    for segment in range(count):
        best = chosen[segment] = beliefs[segment].argmin()
        while at < len(edges) and pairs[edges[at], 0] == segment:
            edge, at = edges[at], at + 1
            for k in range(labels):
                price = min(abs(levels[edge, k] - levels[edge, best]), 1) + change * (k != best)
                beliefs[pairs[edge, 1], k] += bonds[edge] * price - messages[edge, 0, k]
    return chosen
