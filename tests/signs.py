"""Lettering in Aileron, which comes with Pillow and which the text model was not trained on."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.transform import estimate_transform, warp

OUTLINE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (24, 7)


def lettering(text="Pack my 47040 jugs", size=28, shape=(56, 288), ink=0, paper=255):
    image = Image.new("L" if np.isscalar(paper) else "RGB", shape[::-1], paper)
    ImageDraw.Draw(image).text((shape[1] / 2, shape[0] / 2), text, ink, ImageFont.load_default(size), "mm")
    return np.asarray(image)


def plate():
    """The 48×14 pixels of ``OUTLINE``, four times as fine."""
    return lettering("KX47 R0B", 36, (56, 192), 30, 220)


def homography(source, target):
    return estimate_transform("projective", source, target)


def sharp_view(corners, shape=(48, 112)):
    """Return the plate between these corners of a frame, four times as fine, on a plain ground."""
    back = homography(4 * corners + 1.5, 4 * (OUTLINE - OUTLINE[0]) - 0.5)
    return warp(plate().astype(float), back, output_shape=np.multiply(shape, 4), order=3, cval=70)


def view(corners, shape=(48, 112)):
    return sharp_view(corners, shape).reshape(shape[0], 4, shape[1], 4).mean((1, 3)).round().astype(np.uint8)


def path(growth=0.0, turn=0.0, n_frames=7):
    """Return the corners in each frame of a plate that drifts, grows and turns about its upright axis."""
    times = np.linspace(0, 1, n_frames)[:, None, None]
    depth = (1 + 0.007 * turn * times * OUTLINE[:, :1]) / (1 + growth * times)
    return OUTLINE / depth + (51.5, 22.5) + times * (4.4, 2.3)
