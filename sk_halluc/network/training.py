"""Fit a network's weights with PyTorch, which nothing else in the package needs."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .layers import Array, Layers, Weights

Batch = dict[str, Array]

_MUON_RATE, _ADAM_RATE = 0.008, 0.002
_WEIGHT_DECAY = 0.02
_WARM_STEPS = 40
_DECAYING_SHARE = 0.7
_AVERAGED_SHARE = 0.03  # The result is a running mean of the weights over about this share of the steps.
_CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Budget:
    """Training ends after ``steps`` or ``minutes``, whichever comes first. None is no limit."""

    steps: int | None = None
    minutes: float | None = None

    def spent(self, steps: int, seconds: float) -> float:
        """Return the share that is used up."""
        return max(steps / (self.steps or np.inf), seconds / 60 / (self.minutes or np.inf))


def import_torch() -> Any:
    """Return PyTorch, or say how to get it."""
    try:
        import torch
    except ImportError as error:
        raise ImportError(
            "Training a network needs PyTorch: install the 'train' extra, with pip install '.[train]' "
            "in a clone. Predicting does not need it."
        ) from error
    return torch


def train(
    weights: Weights,
    loss: Callable[[Layers, Batch], Array],
    batches: Callable[[int], Iterator[Batch]],
    budget: Budget,
    *,
    rate: float = 1.0,
    checkpoint: str | os.PathLike[str] | None = None,
    task: str = "",
    verbose: bool = False,
) -> tuple[Weights, int]:
    """Return the trained weights and the number of steps taken.

    Matrices with ``inner`` in their names are stepped by Muon (Jordan et al., 2024), and the rest by Adam.
    The rates fall linearly to zero over the last 70% of the budget.

    Parameters
    ----------
    weights : dict of ndarray
        Where to start.
    loss : callable
        Runs the network on a batch of tensors, and returns the number to minimise.
    batches : callable
        Given the number of the first step, yields dicts of arrays without end.
    budget : Budget
        What earlier runs with the same ``checkpoint`` used counts towards it.
    rate : float
        Scales both learning rates.
    checkpoint : path-like, optional
        Written every two minutes and at the end. If it exists, training goes on from there.
    task : str
        Names the data, so that the checkpoint of another task is refused.
    verbose : bool
        Whether to show a progress bar.
    """
    torch = import_torch()
    from tqdm import tqdm

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    # Without hardware for it, bfloat16 is many times slower than float32.
    half = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    tensors = {
        name: torch.tensor(value, device=device, requires_grad=True) for name, value in weights.items()
    }
    average = {name: tensor.detach().clone() for name, tensor in tensors.items()}
    inner = {name for name, tensor in tensors.items() if "inner" in name and tensor.ndim == 2}
    optimizers = {
        _MUON_RATE: torch.optim.Muon(
            [t for n, t in tensors.items() if n in inner], weight_decay=_WEIGHT_DECAY
        ),
        _ADAM_RATE: torch.optim.Adam(
            [t for n, t in tensors.items() if n not in inner], betas=(0.9, 0.99), fused=True
        ),
    }
    identity = repr((task, sorted((name, value.shape) for name, value in weights.items())))
    step, seconds = 0, 0.0
    if checkpoint is not None and Path(checkpoint).exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        if state.get("identity") != identity:
            raise ValueError(f"{checkpoint} is the checkpoint of another network or of other data.")
        step, seconds, average = state["step"], state["seconds"], state["average"]
        for name, tensor in tensors.items():
            tensor.data.copy_(state["weights"][name])
        for optimizer, saved in zip(optimizers.values(), state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)

    def save() -> None:
        if checkpoint is None:
            return
        state = {
            "identity": identity,
            "step": step,
            "seconds": seconds,
            "weights": tensors,
            "average": average,
        }
        state["optimizers"] = [optimizer.state_dict() for optimizer in optimizers.values()]
        partial = Path(f"{checkpoint}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        torch.save(state, partial)
        partial.replace(checkpoint)

    save()  # A path that cannot be written fails before the work.
    layers, stream, started, saved_at = Layers(tensors), batches(step), time.monotonic() - seconds, seconds
    mean_loss, first_step = 0.0, step
    bar_format = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(
        total=1.0,
        initial=min(budget.spent(step, seconds), 1),
        disable=not verbose,
        bar_format=bar_format,
        mininterval=1,
        smoothing=0,
    ) as bar:
        while (spent := budget.spent(step, seconds)) < 1:
            batch = {name: torch.from_numpy(value).to(device) for name, value in next(stream).items()}
            with torch.autocast(device.type, torch.bfloat16, enabled=half):
                value = loss(layers, batch)
            value.backward()
            # One wild batch must not undo hours of work.
            if torch.nn.utils.clip_grad_norm_(tensors.values(), 1.0).isfinite():
                warm = min(1, (step + 1) / min(_WARM_STEPS, 1 + 0.1 * (budget.steps or np.inf)))
                for peak, optimizer in optimizers.items():
                    optimizer.param_groups[0]["lr"] = (
                        peak * rate * warm * min(1, (1 - spent) / _DECAYING_SHARE)
                    )
                    optimizer.step()
            step, seconds = step + 1, time.monotonic() - started
            for name, tensor in tensors.items():
                average[name].lerp_(tensor.detach(), 1 / (1 + _AVERAGED_SHARE * step))
                tensor.grad = None
            mean_loss += (value.item() - mean_loss) / min(step - first_step, 300)
            bar.set_postfix_str(f"step {step}, loss {mean_loss:.4f}", refresh=False)
            bar.update(min(budget.spent(step, seconds), 1) - bar.n)
            if seconds - saved_at > _CHECKPOINT_SECONDS:
                save()
                saved_at = seconds
    save()
    return {name: tensor.cpu().numpy() for name, tensor in average.items()}, step
