import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from sk_halluc.faces.detection import _networks, _training
from sk_halluc.faces.detection._collages import Photo, Sources, _Move
from sk_halluc.faces.detection._poses import MEAN_FACE, pose_of
from sk_halluc.network import Budget, Layers

LANDMARKS = 80 + 70j + 30 * MEAN_FACE


def cartoon():
    image = Image.fromarray(data.coffee()[:160, :160])
    draw = ImageDraw.Draw(image)
    draw.circle((80, 70), 40, "wheat")
    for point in LANDMARKS:
        draw.circle((point.real, point.imag), 6, "black")
    return Photo(image, LANDMARKS[None], np.ones((1, 5)))


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("factor", [0.2j, 0.45 - 0.3j, -1.1])
def test_labels_move_with_the_pixels(flip, factor):
    rows, columns = np.indices((160, 160))
    spot = 250 * np.exp(-((columns - 71.3) ** 2 + (rows - 88.6) ** 2) / 100)
    move = _Move(80 + 80j, 40 + 30j, factor, flip)
    moved = move.image(Image.fromarray(np.rint(spot).astype(np.uint8)).convert("RGB"), 5 + 0j, 72)[..., 0]
    centroid = np.average(5 + columns[:72, :72] + 1j * rows[:72, :72], weights=moved)
    assert centroid == pytest.approx(move.points(np.array(71.3 + 88.6j)), abs=0.1)
    # Even in a mirror, the first eye is the one on the left of the upright face.
    landmarks = move.landmarks(LANDMARKS)
    centre, unit = pose_of(landmarks)
    assert (landmarks - centre) / unit == pytest.approx(MEAN_FACE, abs=1e-5)


def test_a_short_run_learns_and_numpy_agrees_with_pytorch():
    torch = pytest.importorskip("torch")
    sources = Sources([cartoon()], [cartoon()], [cartoon()])
    weights = _training.train_detector(sources, Budget(steps=25))
    batch = next(_training._batches(sources, 1, 0))
    tensors = {name: torch.from_numpy(value) for name, value in batch.items()}

    def layers(weights):
        return Layers({name: torch.from_numpy(value) for name, value in weights.items()})

    before, after = (
        _training._Loss(np.random.default_rng(0))(layers(w), tensors)
        for w in (_training.initial_weights(np.random.default_rng(0)), weights)
    )
    assert after < 0.9 * before
    for network, name in ((_networks.proposer, "cells"), (_networks.checker, "views")):
        expected = network(layers(weights), tensors[name]).numpy()
        np.testing.assert_allclose(network(Layers(weights), batch[name]), expected, atol=1e-3)
