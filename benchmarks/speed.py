"""Time each job on one thread, in a process of its own, and give its peak memory (Linux and macOS)."""

import argparse
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from joblib.externals.loky import get_reusable_executor

from .workloads import WORKLOADS

_REPEAT_WITHIN = 3.0  # seconds


def measure(name: str) -> tuple[float, float]:
    """Return the best of up to five runs, in seconds for each item, and the peak memory in megabytes."""
    work, count = WORKLOADS[name]()
    times: list[float] = []
    while len(times) < 5 and sum(times) < _REPEAT_WITHIN:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    get_reusable_executor(reuse=True).shutdown()  # Idle workers would keep this process alive.
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return min(times) / count, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the jobs whose names contain one of these")
    wanted = parser.parse_args().names
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    for name in WORKLOADS:
        if not wanted or any(part in name for part in wanted):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, megabytes = pool.submit(measure, name).result()
            print(f"{name:<44}{seconds * 1000:>10.1f} ms{megabytes:>8.0f} MB", flush=True)


if __name__ == "__main__":
    main()
