"""NumPy and PyTorch with their own default settings, with and without the preload."""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

N = 4096


def milliseconds(compute: Callable[[], Any], is_right: Callable[[Any], bool]) -> float:
    """The median of the later calls; the earlier ones include CUDA's start."""
    samples: list[float] = []
    deadline = time.perf_counter() + 1.5
    while len(samples) < 4 or time.perf_counter() < deadline:
        started = time.perf_counter()
        result = compute()
        samples.append(time.perf_counter() - started)
    if not is_right(result):
        raise SystemExit("wrong result")
    return 1e3 * statistics.median(samples[len(samples) // 2 :])


def time_numpy() -> dict[str, float]:
    import numpy as np

    def product(left: Any, right: Any) -> float:
        probe = random.standard_normal(right.shape[1])
        expected = left @ (right @ probe)
        limit = 100 * np.finfo(left.dtype).eps * np.linalg.norm(expected)
        return milliseconds(
            lambda: left @ right, lambda c: bool(np.linalg.norm(c @ probe - expected) < limit)
        )

    random = np.random.default_rng()
    a, b = random.standard_normal((2, N, N))
    x, z = random.standard_normal((65536, 512)), a + 1j * b
    return {
        "NumPy `z @ z`, complex128": product(z, z),
        "NumPy `a @ b`, float64": product(a, b),
        "NumPy `a @ b`, float32": product(a.astype(np.float32), b.astype(np.float32)),
        "NumPy `x.T @ x`, 65536 by 512": product(x.T, x),
    }


def time_torch() -> dict[str, float]:
    """The same process uses CUDA itself, before and after, to check the results."""
    torch = importlib.import_module("torch")

    def product(dtype: Any) -> float:
        a, b = torch.randn(2, N, N, dtype=dtype)
        expected = a.cuda().double() @ b.cuda().double()
        limit = 100 * torch.finfo(dtype).eps * expected.norm()
        return milliseconds(
            lambda: torch.mm(a, b), lambda c: bool((c.cuda() - expected).norm() < limit)
        )

    return {
        f"PyTorch `torch.mm`, {name}": product(getattr(torch, name))
        for name in ("float64", "float32")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libgpublas.so")
    parser.add_argument("--client", choices=["numpy", "torch"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.client:
        print(json.dumps(time_numpy() if arguments.client == "numpy" else time_torch()))
        return

    print("| Call | Without ms | With ms | Speed-up |\n|---|---|---|---|")
    for client in ("numpy", "torch"):
        command = [sys.executable, __file__, arguments.library, "--client", client]
        plain, preloaded = (
            json.loads(subprocess.check_output(command, env=os.environ | {"LD_PRELOAD": preload}))
            for preload in ("", os.path.abspath(arguments.library))
        )
        for name, own in plain.items():
            print(
                f"| {name} | {own:.0f} | {preloaded[name]:.1f} | {own / preloaded[name]:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
