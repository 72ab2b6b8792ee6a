import numpy as np
import pytest

from sk_halluc import Burst, determined_detail
from sk_halluc.imaging.solver import photograph_precision


def burst_with(shifts, **camera):
    return Burst(np.zeros((len(shifts), 8, 8)), shifts=shifts, **camera)


@pytest.mark.parametrize("noise", [0, 4, 20])
@pytest.mark.parametrize("steps", [[(0, 0)], [(0, 0), (1, 0), (1, 2)], [(0, 0), (0, 0)]])
def test_share_is_the_trace_of_a_dense_resolution_matrix(steps, noise):
    scale, n = 3, 30
    blocks = np.kron(np.eye(n // scale), np.full(scale, 1 / scale))
    camera = np.vstack([np.kron(np.roll(blocks, y, 1), np.roll(blocks, x, 1)) for x, y in steps])
    cycles, waves = np.arange(n) / n, np.kron(*[np.fft.fft(np.eye(n), norm="ortho")] * 2)
    prior = ((waves.conj().T * photograph_precision(cycles[:, None], cycles).ravel()) @ waves).real
    data = camera.T @ camera / (noise**2 + 1 / 12)
    measurements = np.trace(np.linalg.solve(data + prior, data))
    found = determined_detail(burst_with(np.divide(steps, scale), noise=noise), scale)
    assert found.share == pytest.approx(measurements / n**2, rel=0.03)
    assert found.magnification == pytest.approx(scale * found.share**0.5)


def test_new_shifts_add_detail_and_blur_removes_it():
    shifts = [(0, 0), (0.5, 0), (0, 0.5), (0.5, 0.5)]
    moved, still = (determined_detail(burst_with(s), 4).share for s in (shifts, np.zeros((4, 2))))
    assert still <= 1 / 16 < moved <= 4 / 16
    assert determined_detail(burst_with(shifts, blur=1), 4).share < moved / 2


@pytest.mark.parametrize("scale", [0, 2.5, 17])
def test_scale_is_checked(scale):
    with pytest.raises(ValueError, match=f"scale.*{scale}"):
        determined_detail(burst_with([(0, 0)]), scale)
