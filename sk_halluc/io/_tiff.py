"""Grey and RGB TIFF files of any depth and layout, through tifffile."""

from typing import BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ._deep_samples import rescale

_COLOURS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}


def read_tiff(file: BinaryIO, max_pixels: int) -> tuple[np.ndarray, int, bytes | None] | None:
    """Return the first page's (h, w, channels) samples, orientation and profile; None for other colours."""
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        colours = _COLOURS.get(PHOTOMETRIC(page.photometric))
        if colours is None:
            return None
        if page.size > max_pixels * min(page.samplesperpixel, 4):
            raise Image.DecompressionBombError
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
            raise ValueError("it breaks off before its end.")
        # The axes are separate planes, depth, height, width and interleaved channels.
        stored = page.asarray(squeeze=False)[:, 0]
        orientation, profile = page.tags.valueof("Orientation", 1), page.iccprofile
    stored = np.moveaxis(stored, 0, 2).reshape(*stored.shape[1:3], -1)

    # Older programs write a fourth channel without saying what it is, and mean opacity.
    extras = page.extrasamples or (EXTRASAMPLE.UNASSALPHA,) * (stored.shape[2] == colours + 1)
    alphas = [colours + place for place, kind in enumerate(extras) if kind != EXTRASAMPLE.UNSPECIFIED][:1]
    stored = stored[..., [*range(colours), *alphas]]
    white = _white(stored[..., :colours], page.bitspersample)
    samples = rescale(stored, white, np.uint8 if page.bitspersample <= 8 else np.uint16)
    top = np.iinfo(samples.dtype).max
    if alphas and stored.dtype.kind == "f" and stored[..., -1].max() <= 1:
        samples[..., -1] = rescale(stored[..., -1], 1, np.uint16)
    if alphas and extras[alphas[0] - colours] == EXTRASAMPLE.ASSOCALPHA:
        alpha = samples[..., -1:].clip(1).astype(np.float32)
        straight = samples[..., :-1] / alpha
        samples[..., :-1] = rescale(straight, 1, samples.dtype.type)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[..., 0] = top - samples[..., 0]
    return samples, orientation, profile


def _white(samples: np.ndarray, bits: int) -> float:
    if samples.dtype.kind in "ub" and bits <= 16:
        return 2**bits - 1
    if samples.dtype.kind not in "uif":
        raise ValueError("its samples are not real numbers.")
    # These state no range. Programs use one of three, and filters overshoot it a little.
    low, high = float(samples.min()), float(samples.max())
    for white, least in ((1, 0), (255, 16), (65535, 512)):
        if least <= high <= 1.5 * white and low >= -0.5 * high:
            return white
    raise ValueError(f"its samples run from {low:g} to {high:g}. Scale them to run from 0 to 1.")


def write_tiff(file: BinaryIO, samples: np.ndarray, icc_profile: bytes | None) -> None:
    channels = np.atleast_3d(samples).shape[2]
    tifffile.imwrite(
        file,
        samples,
        photometric="minisblack" if channels < 3 else "rgb",
        extrasamples=["unassalpha"] if channels in (2, 4) else None,
        compression="adobe_deflate",
        iccprofile=icc_profile,
        metadata=None,
    )
