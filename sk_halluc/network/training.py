"""Fit a network's weights with PyTorch, which nothing else in the package needs."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .layers import Array, Layers, Weights
from .muon import muon_step

Batch = dict[str, Array]

_MUON_RATE, _ADAM_RATE = 0.008, 0.002
_WARM_STEPS = 40
_DECAYING_SHARE = 0.7
_AVERAGED_SHARE = 0.03  # The result is a running mean of the weights over about this share of the steps.
_CHECKPOINT_SECONDS = 120
_BAR = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


@dataclass(frozen=True)
class Budget:
    """Training ends after ``steps`` or ``minutes``, whichever comes first. None is no limit."""

    steps: int | None = None
    minutes: float | None = None

    def spent(self, steps: int, seconds: float) -> float:
        """Return the share that is used up."""
        return min(max(steps / (self.steps or np.inf), seconds / 60 / (self.minutes or np.inf)), 1)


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


class _Identity:
    """A PyTorch dataset that returns its keys."""

    def __getitem__(self, key: Any) -> Any:
        return key


def prefetched(make: Callable[[Any], Any], keys: Iterator[Any], n_workers: int) -> Iterator[Any]:
    """Return ``map(make, keys)``, computed ahead in ``n_workers`` other processes."""
    data = import_torch().utils.data
    ahead = {"prefetch_factor": 12} if n_workers else {}
    return iter(
        data.DataLoader(_Identity(), None, sampler=keys, collate_fn=make, num_workers=n_workers, **ahead)
    )


class _Run:
    """All that a checkpoint holds: the weights, their running mean, the optimisers and the time spent."""

    def __init__(self, weights: Weights, task: str) -> None:
        torch = self.torch = import_torch()
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.weights = {
            name: torch.tensor(w, device=self.device, requires_grad=True) for name, w in weights.items()
        }
        self.average = {name: w.detach().clone() for name, w in self.weights.items()}
        self.momenta = {
            name: torch.zeros_like(w) for name, w in self.weights.items() if "inner" in name and w.ndim == 2
        }
        others = [w for name, w in self.weights.items() if name not in self.momenta]
        self.adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)
        self.identity = repr((task, sorted((name, w.shape) for name, w in weights.items())))
        self.steps, self.seconds = 0, 0.0

    def step(self, loss: Callable[[Layers, Batch], Array], batch: Batch, rate: float) -> float:
        """Learn from one batch, and return its loss."""
        torch, on_gpu = self.torch, self.device.type == "cuda"
        # Without hardware for it, bfloat16 is many times slower than float32.
        half = (
            torch.cuda.is_bf16_supported(False)
            if on_gpu
            else torch.cpu.get_capabilities().get("avx512_bf16", False)
        )
        with torch.autocast(self.device.type, torch.bfloat16, enabled=half):
            value = loss(
                Layers(self.weights), {name: torch.from_numpy(x).to(self.device) for name, x in batch.items()}
            )
        value.backward()
        # One wild batch must not undo hours of work.
        if torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0).isfinite():
            self.adam.param_groups[0]["lr"] = _ADAM_RATE * rate
            self.adam.step()
            for name, momentum in self.momenta.items():
                if self.weights[name].grad is not None:
                    muon_step(self.weights[name], momentum, _MUON_RATE * rate)
        self.steps += 1
        for name, weight in self.weights.items():
            self.average[name].lerp_(weight.detach(), 1 / (1 + _AVERAGED_SHARE * self.steps))
            weight.grad = None
        return value.item()

    def save(self, path: str | os.PathLike[str] | None) -> None:
        if path is None:
            return
        state = {"identity": self.identity, "step": self.steps, "seconds": self.seconds}
        state |= {"weights": self.weights, "average": self.average}
        state |= {"momenta": self.momenta, "adam": self.adam.state_dict()}
        partial = Path(f"{path}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            self.torch.save(state, file)
        partial.replace(path)

    def load(self, path: str | os.PathLike[str]) -> None:
        try:
            state = self.torch.load(path, map_location=self.device, weights_only=True)
            identity = state["identity"]
        except Exception as error:  # PyTorch raises many kinds, and advises loading unsafely.
            raise ValueError(f"{path} exists, and is not a checkpoint that can be read.") from error
        if identity != self.identity:
            raise ValueError(f"{path} is the checkpoint of another network or of other data.")
        self.steps, self.seconds, self.average = state["step"], state["seconds"], state["average"]
        for name, weight in self.weights.items():
            weight.data.copy_(state["weights"][name])
        self.momenta = state["momenta"]
        self.adam.load_state_dict(state["adam"])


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
        Written every two minutes, at an interrupt and at the end. If it exists, training goes on from there.
    task : str
        Names the data, so that the checkpoint of another task is refused.
    verbose : bool
        Whether to show a progress bar.
    """
    from tqdm import tqdm

    run = _Run(weights, task)
    if checkpoint is not None and Path(checkpoint).exists():
        run.load(checkpoint)
    run.save(checkpoint)  # A path that cannot be written fails before the work.
    stream, started, saved_at = batches(run.steps), time.monotonic() - run.seconds, run.seconds
    warm_steps, losses = min(_WARM_STEPS, 1 + 0.1 * (budget.steps or np.inf)), deque[float](maxlen=300)
    spent = budget.spent(run.steps, run.seconds)
    with tqdm(
        total=1.0, initial=spent, disable=not verbose, bar_format=_BAR, mininterval=1, smoothing=0
    ) as bar:
        try:
            while spent < 1:
                schedule = min(1, (run.steps + 1) / warm_steps) * min(1, (1 - spent) / _DECAYING_SHARE)
                losses.append(run.step(loss, next(stream), rate * schedule))
                run.seconds = time.monotonic() - started
                spent = budget.spent(run.steps, run.seconds)
                bar.set_postfix_str(f"step {run.steps}, loss {np.mean(losses):.4f}", refresh=False)
                bar.update(spent - bar.n)
                if run.seconds - saved_at > _CHECKPOINT_SECONDS:
                    run.save(checkpoint)
                    saved_at = run.seconds
        finally:
            run.save(checkpoint)
    return {name: weight.cpu().numpy() for name, weight in run.average.items()}, run.steps
