"""Frames that show their own number."""

import numpy as np


def numbered(count):
    bits = np.arange(count)[:, None] >> np.arange(12) & 1
    return np.tile((40 + 160 * bits).astype(np.uint8).repeat(8, axis=1)[:, None], (1, 32, 1))


def number_on(pixels):
    return int((np.atleast_3d(pixels)[16, 4::8, 0] > 120) @ (1 << np.arange(12)))


def shown(frames):
    return [number_on(frame.pixels) for frame in frames]
