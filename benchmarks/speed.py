"""Time each job on one thread, in a process of its own, and give its peak memory (Linux and macOS)."""

import argparse
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from joblib.externals.loky import get_reusable_executor

from .workloads import WORKLOADS

_REPEAT_WITHIN = 3.0  # seconds


def _clocks() -> np.ndarray:
    """Return the time, and the processor time of this process and of the commands that it has run."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), time.process_time() + commands.ru_utime + commands.ru_stime])


def measure(name: str) -> tuple[np.ndarray, float]:
    """Return both clocks' best of up to five runs, in seconds for each item, and the peak megabytes."""
    work, count = WORKLOADS[name]()
    times: list[np.ndarray] = []
    while len(times) < 5 and sum(processor for _, processor in times) < _REPEAT_WITHIN:
        start = _clocks()
        work()
        times.append(_clocks() - start)
    get_reusable_executor(reuse=True).shutdown()  # Idle workers would keep this process alive.
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return np.min(times, 0) / count, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the jobs whose names contain one of these")
    wanted = parser.parse_args().names
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    print(f"{'':<44}{'Elapsed':>13}{'Processor':>13}{'Memory':>11}")
    for name in WORKLOADS:
        if not wanted or any(part in name for part in wanted):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, megabytes = pool.submit(measure, name).result()
            elapsed, processor = seconds * 1000
            print(f"{name:<44}{elapsed:>10.1f} ms{processor:>10.1f} ms{megabytes:>8.0f} MB", flush=True)


if __name__ == "__main__":
    main()
