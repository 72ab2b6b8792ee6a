"""Fit a network's weights with PyTorch, which nothing else in the package needs."""

import os
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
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
_CHECKPOINT_SECONDS, _REPORT_SECONDS = 120, 1
_PREFETCHED = 12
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


def _device() -> str:
    return "cuda" if import_torch().cuda.is_available() else "cpu"


def on_device(batch: Batch) -> Batch:
    """Return tensors on the GPU, if there is one, without waiting for it."""
    torch, device = import_torch(), _device()
    return {name: torch.as_tensor(x).to(device, non_blocking=True) for name, x in batch.items()}


def _as_tensors(make: Callable[[Any], Any], key: Any) -> Any:
    return import_torch().utils.data.default_convert(make(key))


def prefetched(make: Callable[[Any], Any], keys: Iterator[Any], n_workers: int) -> Iterator[Any]:
    """Return ``map(make, keys)``, computed ahead in ``n_workers`` other processes."""
    options: dict[str, Any] = {"collate_fn": make, "num_workers": n_workers}
    if n_workers:
        options["prefetch_factor"] = max(_PREFETCHED // n_workers, 3)
        # Forked workers share the pictures, and do not run the caller's script again.
        options["multiprocessing_context"] = "fork" if sys.platform == "linux" else None
    if _device() == "cuda":
        # A pipe cannot keep up with a GPU, so the arrays travel as tensors, in shared memory.
        options |= {"collate_fn": partial(_as_tensors, make), "pin_memory": True}
    return iter(import_torch().utils.data.DataLoader(_Identity(), None, sampler=keys, **options))


class _Run:
    """All that a checkpoint holds: the weights, their running mean, the optimisers and the time spent.

    Weights of one shape and optimiser are stacked, because a GPU is slowed by many small operations.
    """

    def __init__(self, weights: Weights, task: str) -> None:
        torch = self.torch = import_torch()
        self.names: dict[str, list[str]] = defaultdict(list)
        for name, w in sorted(weights.items()):
            self.names[f"{'muon' if 'inner' in name and w.ndim == 2 else 'adam'} {w.shape}"].append(name)
        self.stacks = on_device(
            {key: np.stack([weights[name] for name in names]) for key, names in self.names.items()}
        )
        self.average = {key: stack.clone() for key, stack in self.stacks.items()}
        self.momenta = {key: torch.zeros_like(stack) for key, stack in self.stacks.items() if "muon" in key}
        others = [stack for key, stack in self.stacks.items() if key not in self.momenta]
        self.adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)
        self.identity = repr((task, dict(self.names)))
        self.steps, self.seconds = 0, 0.0
        # Without hardware for it, bfloat16 is many times slower than float32.
        self.half = (
            torch.cuda.is_bf16_supported(False)
            if _device() == "cuda"
            else torch.cpu.get_capabilities().get("avx512_bf16", False)
        )

    def unstacked(self, stacks: Weights) -> Weights:
        return {
            name: weight
            for key, stack in stacks.items()
            for name, weight in zip(self.names[key], stack.unbind(), strict=True)
        }

    def step(self, loss: Callable[[Layers, Batch], Array], batch: Batch, rate: float) -> Array:
        """Learn from one batch, and return its loss. Nothing here waits for a GPU."""
        torch, stacks = self.torch, list(self.stacks.values())
        for stack in stacks:
            stack.requires_grad_().grad = None
        with torch.autocast(_device(), torch.bfloat16, enabled=self.half):
            value = loss(Layers(self.unstacked(self.stacks)), on_device(batch))
        value.backward()
        with torch.no_grad():
            # One wild batch must not undo hours of work.
            torch.nn.utils.clip_grad_norm_(stacks, 1.0)
            for stack in stacks:
                stack.grad = torch.zeros_like(stack) if stack.grad is None else stack.grad.nan_to_num_(0)
            self.adam.param_groups[0]["lr"] = _ADAM_RATE * rate
            self.adam.step()
            for key, momenta in self.momenta.items():
                muon_step(self.stacks[key], self.stacks[key].grad, momenta, _MUON_RATE * rate)
            self.steps += 1
            for key, stack in self.stacks.items():
                self.average[key].lerp_(stack, 1 / (1 + _AVERAGED_SHARE * self.steps))
        return value.detach()

    def save(self, path: str | os.PathLike[str] | None) -> None:
        if path is None:
            return
        state = {"identity": self.identity, "step": self.steps, "seconds": self.seconds}
        state |= {"weights": self.stacks, "average": self.average}
        state |= {"momenta": self.momenta, "adam": self.adam.state_dict()}
        unfinished = Path(f"{path}.partial")
        unfinished.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file:
            self.torch.save(state, file)
        unfinished.replace(path)

    def load(self, path: str | os.PathLike[str]) -> None:
        try:
            state = self.torch.load(path, map_location=_device(), weights_only=True)
            identity = state["identity"]
        except Exception as error:  # PyTorch raises many kinds, and advises loading unsafely.
            raise ValueError(f"{path} exists, and is not a checkpoint that can be read.") from error
        if identity != self.identity:
            raise ValueError(f"{path} is the checkpoint of another network or of other data.")
        self.steps, self.seconds, self.average = state["step"], state["seconds"], state["average"]
        for key, stack in self.stacks.items():
            stack.data.copy_(state["weights"][key])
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
    warm_steps, losses = min(_WARM_STEPS, 1 + 0.1 * (budget.steps or np.inf)), deque[Array](maxlen=300)
    spent, reported_at = budget.spent(run.steps, run.seconds), -np.inf
    with tqdm(
        total=1.0, initial=spent, disable=not verbose, bar_format=_BAR, mininterval=1, smoothing=0
    ) as bar:
        try:
            while spent < 1:
                schedule = min(1, (run.steps + 1) / warm_steps) * min(1, (1 - spent) / _DECAYING_SHARE)
                losses.append(run.step(loss, next(stream), rate * schedule))
                run.seconds = time.monotonic() - started
                spent = budget.spent(run.steps, run.seconds)
                if run.seconds - reported_at > _REPORT_SECONDS or spent == 1:
                    mean, reported_at = run.torch.stack(list(losses)).nanmean().item(), run.seconds
                    bar.set_postfix_str(f"step {run.steps}, loss {mean:.4f}", refresh=False)
                    bar.update(spent - bar.n)
                if run.seconds - saved_at > _CHECKPOINT_SECONDS:
                    run.save(checkpoint)
                    saved_at = run.seconds
        finally:
            run.save(checkpoint)
    return {name: weight.cpu().numpy() for name, weight in run.unstacked(run.average).items()}, run.steps
