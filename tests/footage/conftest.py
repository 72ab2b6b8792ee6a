import io
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from sk_halluc.datasets import load_sample_portraits


@dataclass
class Scene:
    """A sharp grey picture of a face, and a camera that averages blocks of it."""

    sharp: np.ndarray
    sharp_eyes: np.ndarray
    scale: int

    @property
    def eyes(self):
        return (self.sharp_eyes + 0.5) / self.scale - 0.5

    @property
    def box(self):
        apart = np.linalg.norm(self.eyes[1] - self.eyes[0])
        x, y = np.rint(self.eyes.mean(0) + apart * np.array([-1.1, -0.8])).astype(int)
        return int(x), int(y), int(2.4 * apart), int(2.4 * apart)

    def shrunk(self, image):
        height, width = image.shape
        return image.reshape(height // self.scale, self.scale, width // self.scale, self.scale).mean((1, 3))

    def frame(self, image=None):
        return np.rint(self.shrunk(self.sharp if image is None else image)).clip(0, 255).astype(np.uint8)

    def moved(self, count, change=lambda image: image):
        shifts = np.random.default_rng(0).uniform(-2, 2, (count, 2)) * self.scale
        return [self.frame(ndimage.shift(change(self.sharp), shift, mode="nearest")) for shift in shifts]

    def truth(self, result):
        x, y, width, height = (value * self.scale for value in result.box)
        return self.sharp[y : y + height, x : x + width]

    def error(self, result, image=None):
        return np.sqrt(np.mean(((result.image if image is None else image) - self.truth(result)) ** 2))

    def gain(self, result):
        return self.error(result) / self.error(result, result.spline)

    def as_jpeg(self, quality):
        file = io.BytesIO()
        Image.fromarray(self.frame()).save(file, "JPEG", quality=quality)
        return np.asarray(Image.open(file))


@pytest.fixture(scope="session")
def scene():
    portraits = load_sample_portraits()

    def make(apart=8, scale=4, roll=0, person=1):
        photo, eyes = Image.fromarray(portraits.photos[person]).convert("L"), portraits.landmarks[person][:2]
        middle = eyes.mean(0)
        photo = photo.rotate(roll, Image.BICUBIC, center=tuple(middle + 0.5))
        turned = (eyes - middle) @ (1, 1j) * np.exp(-1j * np.radians(roll))
        eyes = middle + np.column_stack([turned.real, turned.imag])
        size = np.rint(np.array(photo.size) * apart / np.linalg.norm(eyes[1] - eyes[0])).astype(int) * scale
        sharp = np.asarray(photo.resize(tuple(size), Image.LANCZOS), float)
        return Scene(sharp, (eyes + 0.5) * size / photo.size - 0.5, scale)

    return make
