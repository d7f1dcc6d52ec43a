"""NumPy, SciPy and PyTorch functions at new sizes, with gpublas disabled and enabled in turn.

Alone, it times enable(). Start it with LD_PRELOAD or under `gpublas run` to time those.
"""

import argparse
import ctypes
import importlib
import json
import os
import random
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.output import print_header, print_row

# Each takes a client's module and the data, and gives something that is the same on any LAPACK.
Function = Callable[[Any, "Data"], Any]


class Data:
    def __init__(self, n: int, dtype: str, convert: Callable[[Any], Any]) -> None:
        def matrix(*shape: int) -> Any:
            values = np.random.default_rng().standard_normal(shape)
            return values + 1j * values[::-1] if "complex" in dtype else values

        def given(array: Any) -> Any:
            return convert(array.astype(dtype))

        a = matrix(n, n) / n**0.5
        positive = a + a.conj().T + 6 * np.eye(n)
        self.a, self.b = given(a + 3 * np.eye(n)), given(matrix(n, n))
        self.positive, self.lower = given(positive), given(np.linalg.cholesky(positive))
        self.tall, self.y = given(matrix(9 * n, n // 4)), given(matrix(9 * n, 2))
        self.stack = given(matrix(24, n // 4, n // 4))
        self.half = given(matrix(n // 2, n // 2))
        self.corner = self.a[: n // 4, : n // 4]


EVERYWHERE: dict[str, Function] = {
    "solve": lambda m, d: m.linalg.solve(d.a, d.b),
    "inv": lambda m, d: m.linalg.inv(d.a),
    "cholesky": lambda m, d: m.linalg.cholesky(d.positive),
    "qr": lambda m, d: abs(m.linalg.qr(d.a)[1].diagonal()),
    "eigh": lambda m, d: m.linalg.eigh(d.positive)[0],
    "svd, tall": lambda m, d: m.linalg.svd(d.tall, full_matrices=False)[1],
    "lstsq": lambda m, d: m.linalg.lstsq(d.tall, d.y)[0],
    "eig, n / 2": lambda m, d: np.sort(np.asarray(abs(m.linalg.eig(d.half)[0]))),
}
PRODUCTS: dict[str, Function] = {
    "a @ b": lambda _, d: d.a @ d.b,
    "x.T @ x": lambda _, d: d.tall.T @ d.tall,
    "a batch of 24": lambda _, d: d.stack @ d.stack,
    "x @ v, 100 times": lambda _, d: sum(d.tall @ d.tall[i] for i in range(100)),
}
CLIENTS: dict[str, dict[str, Function]] = {
    "numpy": PRODUCTS | EVERYWHERE | {"slogdet": lambda m, d: m.linalg.slogdet(d.a)[1]},
    "scipy": EVERYWHERE
    | {
        "lu_factor": lambda m, d: m.linalg.lu_factor(d.a)[0],
        "cho_solve": lambda m, d: m.linalg.cho_solve((d.lower, True), d.b),
        "solve_triangular": lambda m, d: m.linalg.solve_triangular(d.lower, d.b, lower=True),
        "eigh(a, b)": lambda m, d: m.linalg.eigh(d.a, d.positive)[0],
        "eigh, a subset": lambda m, d: m.linalg.eigh(d.positive, subset_by_index=[0, 9])[0],
        "solve, symmetric": lambda m, d: m.linalg.solve(d.positive, d.b[0], assume_a="sym"),
        "qr, pivoted": lambda m, d: abs(m.linalg.qr(d.a, mode="r", pivoting=True)[0][0]).sum(),
        "lyapunov, n / 4": lambda m, d: m.linalg.solve_continuous_lyapunov(d.corner, d.stack[0]),
    },
    "torch": PRODUCTS
    | EVERYWHERE
    | {
        "lstsq": lambda m, d: m.linalg.lstsq(d.tall, d.y, driver="gels")[0],
        "cholesky_inverse": lambda m, d: m.cholesky_inverse(d.lower),
        "solve_triangular": lambda m, d: m.linalg.solve_triangular(d.lower, d.b, upper=False),
    },
}


def best_time(compute: Callable[[], Any]) -> tuple[float, Any]:
    """The first calls may wait for the agent, or for memory that a virtual machine never had."""
    time.sleep(0.02)  # enable() wakes the agent, which would take a CPU from threads that wake
    samples: list[float] = []
    while len(samples) < 5 and sum(samples) < 0.25:
        started = time.perf_counter()
        result = compute()
        samples.append(time.perf_counter() - started)
    return min(samples), np.asarray(result)


def time_both(
    gpublas: ctypes.CDLL, timed: Callable[[], tuple[float, Any]]
) -> tuple[float, float, bool]:
    """The times without and with gpublas, which is left disabled, and whether the results agree."""
    own, expected = timed()
    gpublas.gpublas_enable()
    ours, found = timed()
    gpublas.gpublas_disable()
    limit = 1e4 * np.finfo(found.dtype).eps * np.abs(expected).max()
    return own, ours, bool(np.abs(found - expected).max() <= limit)


def load_disabled(library: str) -> ctypes.CDLL:
    gpublas = ctypes.CDLL(os.path.abspath(library))
    gpublas.gpublas_disable()  # a preload starts enabled
    return gpublas


def gpu_calls(gpublas: ctypes.CDLL) -> int:
    texts = ctypes.c_char_p(), ctypes.c_char_p()
    gpublas.gpublas_report(*map(ctypes.byref, texts))
    rows = json.loads(texts[1].value or "")["routines"]
    for text in texts:
        ctypes.CDLL(None).free(text)
    return sum(row["gpu_calls"] for row in rows)


def cell(gpublas: ctypes.CDLL, function: Function, module: Any, data: Data) -> str:
    earlier = gpu_calls(gpublas)
    own, ours, agrees = time_both(gpublas, lambda: best_time(lambda: function(module, data)))
    route = "" if gpu_calls(gpublas) > earlier else ", CPU"
    return f"{1e3 * ours:.3g} ({own / ours:.2f}×{route})" if agrees else "WRONG"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libgpublas.so")
    parser.add_argument("clients", nargs="*", default=list(CLIENTS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    gpublas = load_disabled(arguments.library)
    ranges = [("float64", 200, 500), ("float64", 1500, 2100), ("float32", 1500, 2100)]
    ranges += [("complex128", 700, 1100)]
    cases = [(dtype, round(arguments.scale * random.randint(*sizes))) for dtype, *sizes in ranges]

    print("Each cell has the time with gpublas in ms, and the speed-up.")
    print("Where it says CPU, no call took the GPU, and the speed-up shows the noise.\n")
    print_header("Call", *(f"{dtype}, n = {n}" for dtype, n in cases))
    wrong = 0
    for client in arguments.clients:
        importlib.import_module(client + ".linalg")
        module = importlib.import_module(client)
        convert = module.from_numpy if client == "torch" else np.asarray
        all_data = [Data(n, dtype, convert) for dtype, n in cases]
        time.sleep(0.2)  # making them has left NumPy's threads spinning
        for name, function in CLIENTS[client].items():
            cells = [cell(gpublas, function, module, data) for data in all_data]
            print_row(f"{client} {name}", *cells)
            wrong += cells.count("WRONG")
    if wrong:
        raise SystemExit(f"{wrong} results were wrong")
