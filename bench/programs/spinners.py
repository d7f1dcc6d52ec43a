"""Calls that closely follow other threaded work, whose threads are still spinning.

NumPy and SciPy each have a pool of OpenBLAS threads, and PyTorch has OpenMP's. Each cell has the
mean time in ms with gpublas, and then without. A mean shows the stalls that a median would hide.
"""

import argparse
import ctypes
import importlib
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bench.output import print_header, print_row
from bench.programs.client_sweep import load_disabled, time_both

Call = Callable[[], Any]
Cases = dict[str, tuple[Call, Sequence[Call]]]  # with what wakes another pool, then its own too
SETTLING_SECONDS = 0.15  # longer than any pool spins


def matrix(order: int, dtype: str = "float64") -> Any:
    return np.random.default_rng().random((order, order)).astype(dtype, order="F")


def numpy_and_scipy(size: Callable[[int], int]) -> Cases:
    linalg = importlib.import_module("scipy.linalg")
    single, double, symmetric = (
        matrix(size(4096), "float32"),
        matrix(size(1500)),
        matrix(size(1024)),
    )
    small = matrix(700)
    pools = [lambda: linalg.blas.dgemv(1, small, small[0]), lambda: small @ small[0]]
    return {
        "NumPy `a @ b`, float32, 4096": (lambda: single @ single, pools),
        "NumPy `a @ b`, float64, 1500": (lambda: double @ double, pools),
        "SciPy `dsyevd`, 1024": (lambda: linalg.lapack.dsyevd(symmetric)[0], pools[::-1]),
    }


def pytorch(size: Callable[[int], int]) -> Cases:
    torch = importlib.import_module("torch")
    single, right = map(torch.from_numpy, (matrix(size(2048), "f"), matrix(size(450), "D")))
    lower, long = right.tril() + len(right) * torch.eye(len(right)), torch.zeros(1 << 20)
    pools = [lambda: long.add_(1)]
    return {
        "PyTorch `a @ b`, float32, 2048": (lambda: single @ single, pools),
        "PyTorch `solve_triangular`, complex128, 450": (
            lambda: torch.linalg.solve_triangular(lower, right, upper=False),
            pools,
        ),
    }


def mean_time(call: Call, before: Sequence[Call], calls: int) -> tuple[float, Any]:
    result, samples = call(), []
    time.sleep(SETTLING_SECONDS)
    for _ in range(calls + 1):
        for wake in before:
            wake()
        started = time.perf_counter()
        result = call()
        samples.append(time.perf_counter() - started)
    return 1e3 * statistics.fmean(samples[1:]), np.asarray(result)


def cell(gpublas: ctypes.CDLL, call: Call, before: Sequence[Call], calls: int) -> str:
    own, ours, agrees = time_both(gpublas, lambda: mean_time(call, before, calls))
    if not agrees:
        raise SystemExit("wrong result")
    return f"{ours:.3g}, {own:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libgpublas.so")
    parser.add_argument("--calls", type=int, default=10, help="for each time")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    if arguments.calls < 1 or not arguments.scale > 0:
        parser.error("--calls and --scale must be positive")
    gpublas = load_disabled(arguments.library)

    print_header("Call", "Alone", "After one pool", "After both")
    for client in (numpy_and_scipy, pytorch):
        for name, (call, pools) in client(lambda n: max(2, round(n * arguments.scale))).items():
            woken = [pools[:count] for count in range(len(pools) + 1)]
            print_row(name, *(cell(gpublas, call, before, arguments.calls) for before in woken))
