"""Learn a patch mixture by hard expectation-maximisation."""

from itertools import compress

import numpy as np
from scipy import ndimage

from .._subjects import MOST_SHARE
from ..patches.basis import change_basis, cut_patches, patch_basis, quantised
from ..patches.groups import chunks, members_of
from ..patches.index import NeighborIndex, k_means, with_norms
from .components import LOG_WEIGHT_STEP, Mixture, cell_of, quadratic_forms, quadratic_terms

_N_COSINES = 12  # kept along each side of a patch
_CLUSTER_COSINES = 6  # Components are told apart by what frames can show, which is also far cheaper.
_CLUSTER_NOISE = 0.6  # grey levels, added to each covariance so that none is singular
_PATCHES_EACH, _PATCHES_EACH_STEP = 1500, 300  # drawn for each component: in all, and for one step of EM
_LEAST_PATCHES_EACH = 60  # distinct patches that a component needs
_GREY_LEVELS_PER_PATCH = 9.0  # How much a patch's width across the image counts when components are seeded.


def _draw_patches(
    images: list[np.ndarray], size: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Return random patches as cosine coefficients without their means, their origins and their images."""
    room = np.array([np.subtract(image.shape, size - 1) for image in images])
    counts = rng.multinomial(count, room.prod(1) / room.prod(1).sum())
    origins = rng.integers(0, room.repeat(counts, 0))
    basis = patch_basis(size, min(size, _N_COSINES))
    patches = np.empty((count, basis.shape[1], basis.shape[1]), np.float32)
    for image, stop, n in zip(images, np.cumsum(counts), counts, strict=True):
        if n:
            part = slice(stop - n, stop)
            patches[part] = change_basis(cut_patches(image, origins[part], size).astype(np.float32), basis)
    patches[:, 0, 0] = 0
    return patches, origins, np.arange(len(images)).repeat(counts)


def _moments(points: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    part = points[members]
    mean = part.sum(0) / max(len(part), 1)
    part -= mean
    return mean, part.T @ part / max(len(part), 1)


def _neg_log_weights(labels: np.ndarray, cell: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    counts = np.bincount(cell * shape[2] + labels, minlength=np.prod(shape)).reshape(shape).astype(np.float32)
    counts = ndimage.gaussian_filter(counts, (0.6, 0.6, 0), mode="nearest")
    # Every component stays possible everywhere, or a mark in an odd place would be lost.
    counts += 0.02 * counts.mean((0, 1)) + 1e-3
    return -np.log(counts / counts.sum(-1, keepdims=True))


def fit_mixture(
    images: list[np.ndarray],
    size: int,
    n_components: int,
    rank: int,
    n_iter: int,
    aligned: bool,
    rng: np.random.Generator,
    distinct: float,
    subjects: np.ndarray | None,
) -> Mixture:
    """Fit up to ``n_components``; fewer for few images, so that none recalls single patches.

    ``distinct`` is the share of the images that are not repeats of a subject. With ``subjects``, a number
    for each image, components that mostly show one subject are left out.
    """
    n_patches = sum(np.subtract(image.shape, size - 1).prod() for image in images) * min(1, (8 / size) ** 2)
    count = int(np.clip(distinct * n_patches // _LEAST_PATCHES_EACH, 1, n_components))
    patches, origins, sources = _draw_patches(images, size, count * _PATCHES_EACH, rng)
    low = patches[:, :_CLUSTER_COSINES, :_CLUSTER_COSINES].reshape(len(patches), -1)[:, 1:] / np.float32(size)
    places = [round((n - size) * 4 / size) + 1 if aligned else 1 for n in images[0].shape]
    shape = (*places, count)
    cell = cell_of(origins, size, shape)

    chosen = rng.permutation(len(low))[: count * _PATCHES_EACH_STEP]
    position = origins[chosen].astype(np.float32) * (_GREY_LEVELS_PER_PATCH / size * aligned)
    seeds = np.hstack([low[chosen], position])
    labels = NeighborIndex(with_norms(k_means(seeds, count, 4).T), "brute").query(seeds, 1)[0][:, 0]
    for step in range(n_iter):
        groups = members_of(labels, count)
        means, covariances = map(
            np.array, zip(*(_moments(low, chosen[group]) for group in groups), strict=True)
        )
        forms, cost = quadratic_forms(means.astype(float), covariances.astype(float), _CLUSTER_NOISE)
        cost = cost + 2 * _neg_log_weights(labels, cell[chosen], shape).reshape(-1, count)
        chosen = np.arange(len(low)) if step == n_iter - 1 else rng.permutation(len(low))[: len(chosen)]
        parts = (chosen[part] for part in chunks(len(chosen), 2000))
        labels = np.concatenate([(quadratic_terms(low[i]) @ forms + cost[cell[i]]).argmin(1) for i in parts])

    # A component with a handful of members would be a copy of them.
    sizes = np.bincount(labels, minlength=count)
    kept = sizes >= np.minimum(2 * rank, sizes.max())
    if subjects is not None:
        owners, energy = subjects[sources], (low**2).sum(1)
        totals = (np.bincount(owners[m], energy[m], 1) + 1e-9 for m in members_of(labels, count))
        shares = np.where(kept, [total.max() / total.sum() for total in totals], np.inf)
        kept = shares <= max(MOST_SHARE, shares.min())
    vectors, remainder = [], []
    for members in compress(members_of(labels, count), kept):
        mean, covariance = _moments(patches.reshape(len(patches), -1), members)
        variances, directions = np.linalg.eigh(covariance)
        vectors.append(np.vstack([mean, (directions * np.sqrt(variances.clip(0))).T[::-1][:rank]]))
        remainder.append(variances[::-1][rank:].clip(0).sum() / size**2)
    return Mixture(
        size,
        *quantised(np.array(vectors)),
        np.array(remainder, np.float32),
        np.rint(_neg_log_weights(labels, cell, shape)[..., kept] / LOG_WEIGHT_STEP)
        .clip(0, 255)
        .astype(np.uint8),
    )
