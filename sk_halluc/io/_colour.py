"""Colour spaces that a file names by their code points (ITU-T H.273), as video, HEIC and AVIF do."""

import numpy as np

PQ, HLG = 16, 18
_WHITE_NITS, _PEAK_NITS = 203, 1000  # Paper white (ITU-R BT.2408), and the display that HLG assumes.
_KNEE = 0.75  # Of white's light. What is darker stays as it is, and the highlights share the rest.

_D65 = (0.3127, 0.3290)
_SRGB = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_BT2020 = ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046))
# The (x, y) of red, green and blue. The other code points in use are within a few levels of sRGB.
WIDE_PRIMARIES = {9: _BT2020, 11: _P3, 12: _P3}


def needs_mapping(primaries: int, transfer: int) -> bool:
    """Whether such pixels would look wrong if they were shown as sRGB."""
    return transfer in (PQ, HLG) or primaries in WIDE_PRIMARIES


def to_srgb(pixels: np.ndarray, primaries: int, transfer: int) -> np.ndarray:
    """Convert uint8 or uint16 RGB to sRGB of the same depth, tone-mapping PQ and HLG."""
    top, high_range = np.iinfo(pixels.dtype).max, transfer in (PQ, HLG)
    to_xyz = _to_xyz(WIDE_PRIMARIES.get(primaries, _BT2020 if high_range and primaries != 1 else _SRGB))
    light = _to_light(np.arange(top + 1) / top, transfer).astype(np.float32)[pixels]
    if transfer == HLG:  # The display raises the scene's luminance to the power 1.2.
        light *= (light @ to_xyz[1].astype(np.float32))[..., None] ** 0.2 * (_PEAK_NITS / _WHITE_NITS)
    light = np.maximum(light @ np.linalg.solve(_to_xyz(_SRGB), to_xyz).T.astype(np.float32), 0)
    light = np.minimum(_compress_highlights(light) if high_range else light, 1)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(top * signal).astype(pixels.dtype)


def icc_profile(primaries: int) -> bytes:
    """Return a profile with those of the `WIDE_PRIMARIES` and sRGB's curve, such as Display P3."""
    import imagecodecs

    curve = _to_light(np.linspace(0, 1, 1024), transfer=13)
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=(*_D65, 1),
        primaries=[value for point in WIDE_PRIMARIES[primaries] for value in (*point, 1)],
        transferfunction=np.rint(65535 * curve).astype(np.uint16),
    )


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> np.ndarray:
    *colours, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*primaries, _D65))
    return np.transpose(colours) * np.linalg.solve(np.transpose(colours), white)


def _to_light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Undo the curve (ITU-R BT.2100): PQ in units of white, HLG as the scene's light, any other as sRGB."""
    if transfer == PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        return 10_000 / _WHITE_NITS * ratio ** (8192 / 1305)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _compress_highlights(light: np.ndarray) -> np.ndarray:
    # `tonemap` needs linear light, and PyAV's FFmpeg lacks `zscale` to make it. The mappings of `scale`
    # take seconds to set up, and either clip the highlights or lose a quarter of the chroma.
    import av

    from ._filters import apply_filters

    frame = av.VideoFrame.from_ndarray(light, format="gbrpf32le")
    frame.color_trc = 8  # Linear.
    curve = f"mobius:param={_KNEE}:peak={_PEAK_NITS / _WHITE_NITS}:desat=0"
    return apply_filters([frame], [("tonemap", curve)]).to_ndarray()
