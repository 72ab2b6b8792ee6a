"""Seeded pictures to test on, and slow but plain references to test against."""

import numpy as np
from scipy import ndimage
from skimage import data

from sk_halluc import Burst, make_hallucinator

SCENES = ["brick", "camera", "coins", "grass", "gravel", "page"]
FIRST = np.array([-1, 8, 0, -8, 1]) / 16
SECOND = np.array([-1, -2, 6, -2, -1]) / 12


def toy_faces(n, shape=(32, 24), seed=0):
    """Return aligned cartoon faces with sharp edges, each a little different."""
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(*((np.arange(2 * side) + 0.5) / (2 * side) for side in shape), indexing="ij")
    faces = []
    for _ in range(n):
        face = rng.uniform(50, 90) + 30 * y
        for across, down, width, height, grey in [
            (0.5, 0.52, 0.4, 0.42, 180),
            (0.33, 0.45, 0.09, 0.045, 50),
            (0.67, 0.45, 0.09, 0.045, 50),
            (0.5, 0.6, 0.04, 0.07, 130),
            (0.5, 0.77, 0.17, 0.035, 80),
        ]:
            dx, dy = rng.normal(0, 0.012, 2)
            inside = np.hypot((x - across - dx) / width, (y - down - dy) / height) < rng.uniform(0.9, 1.1)
            face[inside] = grey + rng.uniform(-20, 20)
        faces.append(block_average(face, 2))
    return np.rint(faces).astype(np.uint8)


def texture(shape, seed=0, sigma=2.0):
    """Return a smooth random picture with values from 30 to 220."""
    image = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return 30 + 190 * (image - image.min()) / np.ptp(image)


def scene(name):
    """Return a 128×96 part of one of scikit-image's photographs, as a batch of one."""
    return getattr(data, name)()[None, 60:188, 180:276]


def tinted(images):
    """Return RGB versions of grey images, whose channels differ."""
    return np.stack([images * 0.9 + 20, images * 0.8, images * 0.5 + 10], -1)


def small_model(preset="neighbors", search="per_pixel"):
    """Return an unfitted preset that is quick to fit."""
    model = make_hallucinator(preset, search=search)
    if preset == "mixture":
        model.set_params(prior__n_components=48, prior__n_iter=2)
    return model


def rms(first, second=0.0):
    return float(np.sqrt(np.mean((np.asarray(first, float) - second) ** 2)))


def block_average(images, scale):
    *rest, height, width = np.shape(images)
    return np.reshape(images, (*rest, height // scale, scale, width // scale, scale)).mean((-3, -1))


def with_hole(image, where):
    missing = np.zeros((1, *image.shape[:2]), bool)
    missing[0][where] = True
    return Burst(image[None], missing=missing)


def overlap_matrix(frame_shape, scale, shift):
    """Return Eq. 9 as a dense matrix. Light from beyond the image comes from its nearest edge."""

    def along(length, offset):
        matrix = np.zeros((length, length * scale))
        for m in range(length):
            low, high = (m + offset) * scale, (m + offset + 1) * scale
            for p in range(int(np.floor(low)), int(np.ceil(high))):
                matrix[m, np.clip(p, 0, length * scale - 1)] += (min(high, p + 1) - max(low, p)) / scale
        return matrix

    return np.kron(along(frame_shape[0], shift[1]), along(frame_shape[1], shift[0]))


def derivative_matrices(shape):
    """Return H, V, H² and V² as dense matrices, with mirrored edges."""

    def along(length, kernel):
        padded = np.pad(np.eye(length), [(2, 2), (0, 0)], "symmetric")
        return np.stack([np.convolve(column, kernel, "valid") for column in padded.T], 1)

    return [
        matrix
        for kernel in (FIRST, SECOND)
        for matrix in (
            np.kron(np.eye(shape[0]), along(shape[1], kernel)),
            np.kron(along(shape[0], kernel), np.eye(shape[1])),
        )
    ]


def supersampled(image, warp, frame_shape, fill_factor=1.0, n=40):
    """Photograph ``image`` by averaging ``n`` by ``n`` points of each pixel's sensitive square."""
    offsets = ((np.arange(n) + 0.5) / n - 0.5) * fill_factor
    y, x = np.meshgrid(
        *(np.add.outer(np.arange(side), offsets).ravel() for side in frame_shape), indexing="ij"
    )
    columns, rows = np.rint(np.tensordot(warp, [x, y, np.ones_like(x)], 1)).astype(int)
    return block_average(image[rows.clip(0, len(image) - 1), columns.clip(0, image.shape[1] - 1)], n)


def similarity(scale, degrees=0.0, shift=(0, 0)):
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]]])
