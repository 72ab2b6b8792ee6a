import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sk_halluc.network import Budget, Layers, train
from sk_halluc.network.layers import fold, unfold


@pytest.mark.parametrize(
    ("size", "stride", "shape"), [(3, 1, (2, 7, 9)), (5, 2, (3, 8, 5)), (3, 1, (1, 300, 200))]
)
def test_a_convolution_is_a_sum_of_correlations(size, stride, shape):
    rng = np.random.default_rng(0)
    layers, x = Layers({}, rng), rng.normal(size=(*shape, 2)).astype(np.float32)
    found = layers.conv("c", x, 3, size, stride)
    for output, kernel in enumerate(layers.weights["c"].reshape(3, 1, size, size, 2)):
        planes = [ndimage.correlate(x[..., i], kernel[..., i], mode="constant") for i in range(2)]
        assert_allclose(found[..., output], sum(planes)[:, ::stride, ::stride], atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 8, 6), (3, 5, 7), (1, 1, 1)])
def test_the_fast_convolution_of_many_channels_equals_the_plain_sum(shape):
    rng = np.random.default_rng(0)
    layers, x = Layers({}, rng), rng.normal(size=(*shape, 32)).astype(np.float32)
    found = layers.conv("c", x, 40)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2)
    )
    assert_allclose(
        found, np.einsum("nhwcij,oijc->nhwo", windows, layers.weights["c"].reshape(40, 3, 3, 32)), atol=1e-4
    )


def test_folding_by_hand():
    x = np.arange(8).reshape(1, 2, 4, 1)
    assert_array_equal(fold(x, 2)[0, 0], [[0, 1, 4, 5], [2, 3, 6, 7]])
    assert_array_equal(unfold(fold(x, 2), 2), x)


def line(layers, x):
    return layers.linear("outer", layers.linear("inner", x, 4), 1)


def line_batches(first, stop=None):
    for step in range(first, 10**6):
        if step == stop:
            raise KeyboardInterrupt
        x = np.random.default_rng(step).normal(size=(16, 2)).astype(np.float32)
        yield {"x": x, "y": x[:, :1] - 0.5 * x[:, 1:]}


def trained(steps, batches=line_batches, **options):
    pytest.importorskip("torch")
    layers = Layers({}, np.random.default_rng(0))
    line(layers, np.zeros((1, 2), np.float32))

    def loss(layers, batch):
        return (line(layers, batch["x"]) - batch["y"]).square().mean()

    return train(layers.weights, loss, batches, Budget(steps), rate=10, **options)[0]


def test_training_finds_a_known_line():
    assert_allclose(line(Layers(trained(150)), np.eye(2, dtype=np.float32))[:, 0], [1, -0.5], atol=0.02)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    path, starts = tmp_path / "new" / "run.pt", []
    with pytest.raises(KeyboardInterrupt):
        trained(20, lambda first: line_batches(first, stop=8), checkpoint=path)
    resumed = trained(20, lambda first: starts.append(first) or line_batches(first), checkpoint=path)
    assert starts == [8]
    for name, weight in trained(20).items():
        assert_array_equal(resumed[name], weight)


def test_the_checkpoint_of_another_task_is_refused_and_kept(tmp_path):
    path = tmp_path / "run.pt"
    trained(2, checkpoint=path, task="one")
    before = path.read_bytes()
    with pytest.raises(ValueError, match="another network"):
        trained(2, checkpoint=path, task="two")
    assert path.read_bytes() == before


def test_a_file_that_is_no_checkpoint_is_refused_and_kept(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="not a checkpoint"):
        trained(2, checkpoint=path)
    assert path.read_text() == "mine"
