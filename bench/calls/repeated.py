"""Calls that read one matrix again and again, beside the program's own OpenBLAS.

Each run is a new process with a new matrix, and the baseline does not load gpublas. Both sides make
the same calls and changes, and every result is compared. The sides take turns, and the times are
medians. A first run, which is logged and not timed, tells which calls take the GPU.
"""

import ctypes
import itertools
import mmap
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench.harness import (
    DTYPES,
    Array,
    argument_parser,
    check,
    fortran_call,
    in_parallel,
    np,
    seconds_of,
    wait_until_idle,
)
from bench.libraries import load_openblas_and_gpublas
from bench.output import print_header, print_row

PAGES = {"huge": mmap.MADV_HUGEPAGE, "small": mmap.MADV_NOHUGEPAGE}
HUGE_PAGE = 2 << 20

# Whether the matrix changes before the next call, given which calls so far took the GPU.
SCHEDULES: dict[str, Callable[[list[bool]], bool]] = {
    "never": lambda _: False,
    "before every call": lambda _: True,
    "every 16 calls": lambda calls: len(calls) % 16 == 0,
    "after each call on the GPU": lambda calls: calls[-1],
}
PATTERNS = [
    (change, "before every call") for change in ("a new matrix", "all elements", "one element")
]
PATTERNS += [("one element", "every 16 calls"), ("all elements", "after each call on the GPU")]


class Trial(NamedTuple):
    routine: str
    flags: str
    n: int
    pages: str
    change: str = ""
    schedule: str = "never"


class Run(NamedTuple):
    calls: list[float]
    seconds: float  # in the calls and the changes
    results: list[Array]
    changed: list[bool]
    on_gpu: list[bool]


def allocate(trial: Trial) -> Array:
    """Column-major, in private memory of its own."""
    dtype = np.dtype(DTYPES[trial.routine[0]])
    memory = mmap.mmap(-1, trial.n**2 * dtype.itemsize + HUGE_PAGE, mmap.MAP_PRIVATE)
    memory.madvise(PAGES[trial.pages])
    offset = -np.frombuffer(memory, np.uint8).ctypes.data % HUGE_PAGE
    return np.frombuffer(memory, dtype, trial.n**2, offset).reshape(trial.n, trial.n).T


def near_identity(trial: Trial) -> Array:
    """Each of its triangles is well conditioned, so it serves as any routine's factors."""
    a = allocate(trial)
    parts = np.array_split(a.T.reshape(-1).view(a.real.dtype), 1 + a.size // 2**21)

    def fill(i: int) -> None:
        np.random.default_rng(i).random(out=parts[i])
        parts[i] /= trial.n

    in_parallel(fill, range(len(parts)))
    np.fill_diagonal(a, 1)
    return a


def change(trial: Trial, a: Array, random: np.random.Generator) -> Array:
    if trial.change == "one element":
        a[tuple(random.integers(trial.n, size=2))] += 1
        return a
    scaled: Array = np.multiply(
        a, -1.001, out=allocate(trial) if trial.change == "a new matrix" else a
    )
    return scaled


def prepare(library: ctypes.CDLL, trial: Trial, a: Array, x: Array) -> Callable[[], object]:
    """The call's input and then its result are in the two columns of x, or both in the second."""
    n, one, zero = trial.n, a.dtype.type(1), a.dtype.type(0)
    product = (one, a, x[:, 0], 1, zero, x[:, 1], 1)
    pivots = np.random.default_rng(1).integers(np.arange(n), n, dtype=np.int32) + 1
    arguments = {
        "gemv": (n, n, *product),
        "symv": (n, *product),
        "hemv": (n, *product),
        "trmv": (n, a, x[:, 1], 1),
        "trsv": (n, a, x[:, 1], 1),
        "getrs": (n, 1, a, pivots, x[:, 1:], 0),
        "potrs": (n, 1, a, x[:, 1:], 0),
    }
    return fortran_call(library, trial.routine, *trial.flags, *arguments[trial.routine[1:]])


def run(trial: Trial, gpublas: str | None, changes: list[bool], log: Path | None) -> Run:
    """With a log, the changes follow the trial's schedule instead."""
    if log:
        log.touch()
        os.environ.update(GPUBLAS_LOG="calls", GPUBLAS_LOG_FILE=str(log))
    library = load_openblas_and_gpublas(gpublas)[1] if gpublas else ctypes.CDLL("libopenblas.so.0")
    a, random = near_identity(trial), np.random.default_rng(1)
    x = np.empty((trial.n, 2), a.dtype, order="F")
    done, changing = Run([], 0, [], [], []), 0.0
    call = prepare(library, trial, a, x)
    wait_until_idle()

    for planned in changes:
        logged = log.stat().st_size if log else 0
        due = bool(done.on_gpu) and SCHEDULES[trial.schedule](done.on_gpu) if log else planned
        if due:
            started = time.perf_counter()
            a = change(trial, a, random)
            changing += time.perf_counter() - started
            call = prepare(library, trial, a, x)
        x[:] = random.uniform(-1, 1, (trial.n, 1))
        done.calls.append(seconds_of(call))
        done.results.append(x[:, 1].copy())
        done.changed.append(due)
        if log:
            lines = log.read_text("utf-8")[logged:]
            done.on_gpu.append(bool(re.search(f"{trial.routine} .*route=gpu", lines)))
    return done._replace(seconds=sum(done.calls) + changing)


def run_apart(trial: Trial, gpublas: str | None, changes: list[bool], log: Path | None) -> Run:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(run, trial, gpublas, changes, log).result()


def length_of(trial: Trial) -> int:
    """A watch that does not pay is made up for later, so a run with few whole changes is long."""
    is_short = trial.change != "one element" and trial.schedule in ("never", "before every call")
    return 1 if is_short else 16


def measure(trial: Trial, gpublas: str, calls: int, runs: int) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        logged = run_apart(trial, gpublas, [False] * calls, Path(folder, "log"))
    own, ours = [], []
    for _ in range(runs):
        own.append(run_apart(trial, None, logged.changed, None))
        ours.append(run_apart(trial, gpublas, logged.changed, None))
    for checked in (logged, *ours):
        for i, pair in enumerate(zip(checked.results, own[0].results, strict=True)):
            check(f"{trial}, call {i + 1}", trial.routine[0], *pair)

    def medians(of: Callable[[Run], float]) -> list[float]:
        return [statistics.median(map(of, side)) for side in (own, ours)]

    late = medians(lambda done: statistics.median(done.calls[calls // 2 :]) * 1e3)
    times = (late, medians(lambda done: sum(done.calls)), medians(lambda done: done.seconds))
    return [sum(logged.on_gpu), *late, *(without / ours for without, ours in times)]


def trials(group: str) -> Iterator[Trial]:
    others = {"dsymv": "L", "zhemv": "L", "dtrmv": "LNN", "dtrsv": "LNN"}
    solves = [("dgetrs", "N"), ("dgetrs", "T"), ("dpotrs", "L"), ("dpotrs", "U")]
    for pages in PAGES:
        if group == "gemv":
            yield from (Trial("dgemv", op, n, pages) for n in (16384, 4096) for op in "NT")
        elif group == "changing":
            yield from (Trial("dgemv", "N", 4096, pages, *pattern) for pattern in PATTERNS)
        else:
            chosen = solves if group == "solves" else others.items()
            yield from (Trial(routine, flags, 8192, pages) for routine, flags in chosen)


def main() -> None:
    groups = ["gemv", "level2", "solves", "changing"]
    parser = argument_parser(__doc__)
    parser.add_argument("groups", nargs="*", help="by default all of: " + ", ".join(groups))
    parser.add_argument("--pages", choices=PAGES, help="only these")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every order")
    parser.add_argument("--calls", type=int, default=64, help="in a short run")
    parser.add_argument("--runs", type=int, default=3, help="on each side")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.groups) - set(groups):
        parser.error("there is no group " + ", ".join(unknown))
    if not all(value > 0 for value in (arguments.scale, arguments.calls, arguments.runs)):
        parser.error("--scale, --calls and --runs must be positive")
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if arguments.pages != "small" and (not setting.exists() or "[never]" in setting.read_text()):
        parser.error("this machine gives no huge pages; use --pages small")

    titles = ["Call", "n", "MiB", "Pages", "What changes", "Calls", "On the GPU"]
    titles += ["A late call: OpenBLAS ms", "gpublas ms", "Speed-up"]
    print_header(*titles, "Of all calls", "With the changes")
    for trial in itertools.chain.from_iterable(map(trials, arguments.groups or groups)):
        if arguments.pages not in (None, trial.pages):
            continue
        n = max(2, round(trial.n * arguments.scale))
        mib = n * n * np.dtype(DTYPES[trial.routine[0]]).itemsize / 2**20
        pattern = f"{trial.change}, {trial.schedule}" if trial.change else None
        calls = arguments.calls * length_of(trial)
        figures = measure(trial._replace(n=n), arguments.library, calls, arguments.runs)
        print_row(f"{trial.routine} {trial.flags}", n, mib, trial.pages, pattern, calls, *figures)
