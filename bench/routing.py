"""Whether the default route is ever slower than the program's own library, and what it misses.

Each random call is timed on that library, on the GPU and with the default settings.
"""

import csv
import ctypes
import math
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, fields
from typing import TextIO

from harness import argument_parser, load_copy, print_header, print_row, seconds_of
from lapack import PROBLEMS, AnyProblem, Gpublas, in_wheel
from problems import OPERATIONS, SPECTRAL_FLOPS, Case, Problem
from routines import STANDARD_ROUTINES, Call

OWN, FORCED, DEFAULT, LOGGED = range(4)
ALLOWANCE = 1.05
BUDGETS = (0.005, 0.04, 0.25)  # a call that looks slower may have met a hiccup, and is timed again
LONG_SECONDS = 0.003  # what ran before such a call no longer matters
MOST_ELEMENTS, LEAST_FLOPS, MOST_FLOPS = 2**23, 4e6, 4e9
FACTORISATIONS = ["getrf", "potrf", "geqrf"]
OTHERS = [*OPERATIONS, "orgqr", "ormqr", "gels", "syevd", "gesdd"]


@dataclass
class Trial:
    """One call, through the program's library, the forced GPU, the default route and its log."""

    name: str
    calls: list[Callable[[], object]]
    reset: Callable[[], object]
    check: Callable[[str], object]
    spoil: Callable[[], object] = lambda: None  # for a result that reset leaves in place

    def check_gpu(self) -> None:
        self.spoil()
        self.reset()
        self.calls[FORCED]()
        self.check("gpublas")


@dataclass
class Timing:
    group: str
    threads: int
    name: str
    own: float
    forced: float
    default: float
    on_gpu: bool

    @property
    def chosen(self) -> float:
        """A right choice must miss nothing, whatever the noise of a third timing."""
        return self.forced if self.on_gpu else self.own

    @property
    def best(self) -> float:
        return min(self.own, self.forced)


def size_between(least: int, most: int) -> int:
    return round(math.exp(random.uniform(math.log(least), math.log(most))))


def products(libraries: list[ctypes.CDLL]) -> Iterator[Trial]:
    """Half are gemm."""
    openblas = ctypes.CDLL("libopenblas.so.0")
    openblas.openblas_set_num_threads(1)  # its checks must not leave threads spinning beside MKL's
    while True:
        routine = random.choice([random.choice("ddssz") + "gemm", random.choice(STANDARD_ROUTINES)])
        m, n, k = (size_between(6, 30000) for _ in range(3))
        n = m if routine.endswith("k") else n
        k = k if routine.endswith(("k", "gemm")) else m
        flops = 2 * m * n * k * (4 if routine[0] in "cz" else 1)
        fits = max(m * n, n * k, m * k) <= MOST_ELEMENTS and LEAST_FLOPS < flops < MOST_FLOPS
        if fits and hasattr(libraries[0], routine + "_"):
            call = Call(routine, m, n, k, openblas)
            calls = [call.through(one) for one in libraries]
            yield Trial(call.name, calls, call.reset, call.check, call.spoil)


def lapack_case() -> Case | None:
    """Half are factorisations."""
    operation = random.choice(random.choice([FACTORISATIONS, OTHERS]))
    is_tall = operation in ("geqrf", "gels", "gesdd") and random.random() < 0.5
    n = size_between(16 if is_tall else 100, 1400)
    rows = size_between(n, 30000) if is_tall else 0
    case = Case(random.choice("dddssz"), operation, n, rows=rows)
    most = MOST_FLOPS / (8 if operation in PROBLEMS else 2)
    return case if LEAST_FLOPS < case.flops < most else None


def spectral_case() -> Case | None:
    operation = random.choice([*SPECTRAL_FLOPS, "syevd", "gesdd"])
    is_tall = operation.startswith("ge") and random.random() < 0.6
    n = size_between(16 if is_tall else 60, 600)
    rows = size_between(n, 30000) if is_tall else 0
    alone = operation not in ("sygvd", "gelsd") and random.random() < 0.3
    case = Case(random.choice("ddscz"), operation, n, rows=rows, values_only=alone)
    return case if LEAST_FLOPS / 4 < case.flops < MOST_FLOPS / 4 else None


def solvers(libraries: list[ctypes.CDLL], draw: Callable[[], Case | None]) -> Iterator[Trial]:
    while True:
        if not (case := draw()):
            continue
        operation = case.operation
        problem: AnyProblem = PROBLEMS.get(operation, Problem)(case, libraries[FORCED])
        try:
            calls = [problem.through(one, operation, problem.a) for one in libraries]
        except AttributeError:
            pass  # PyTorch keeps only the part of MKL that it uses
        else:
            yield Trial(
                f"{case.routine} {case.n} {case.notes}", calls, problem.reset, problem.check
            )
        problem.close()


def medians(trial: Trial, side: int, budget: float) -> list[float]:
    """Takes turns with the program's library, as in a job of mixed sizes. Warms a short call."""
    samples: list[list[float]] = [[], []]
    deadline = time.perf_counter() + budget
    while len(samples[0]) < 2 or time.perf_counter() < deadline:
        for call, times in zip((trial.calls[OWN], trial.calls[side]), samples, strict=True):
            for _ in range(2):
                trial.reset()
                seconds = seconds_of(call)
                if seconds > LONG_SECONDS:
                    break
            times.append(seconds)
    return [statistics.median_low(times) for times in samples]


def measure(trial: Trial, log: TextIO) -> tuple[float, float, float, bool]:
    trial.reset()
    log.read()
    trial.calls[LOGGED]()
    on_gpu = "route=gpu" in log.read()
    for budget in BUDGETS:
        own, default = medians(trial, DEFAULT, budget)
        if default <= ALLOWANCE * own:
            break
    forced = default if on_gpu else medians(trial, FORCED, BUDGETS[0])[1]
    return own, forced, default, on_gpu


def summarise(timings: list[Timing]) -> None:
    worst = max(timings, key=lambda t: t.default / t.own)
    missed = max(timings, key=lambda t: t.chosen / t.best)
    slower = sum(t.default > ALLOWANCE * t.own for t in timings)
    gain = sum(t.own - t.best for t in timings)
    lost = f"{sum(t.chosen - t.best for t in timings) / gain:.1%}" if gain else None
    route = "GPU" if worst.on_gpu else "CPU"
    worst_case = f"{worst.name.strip()} on the {route}: {worst.default / worst.own:.2f}×"
    most_missed = f"{missed.name.strip()}: {missed.chosen / missed.best:.1f}×"
    print_row(worst.group, worst.threads, slower, worst_case, lost, most_missed)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--mkl", action="store_true", help="PyTorch's MKL, not OpenBLAS")
    parser.add_argument(
        "--count", type=int, default=150, help="of level-3 calls; half as many LAPACK"
    )
    parser.add_argument("--spectral", action="store_true", help="eigenproblems and SVDs alone")
    parser.add_argument("--seed", type=int, help="by default the shapes are new each time")
    parser.add_argument("--csv", default="routing.csv", help="where every timing goes")
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    path = in_wheel("torch", "torch/lib/libtorch_cpu.so") if arguments.mkl else "libopenblas.so.0"
    own = ctypes.CDLL(path)
    set_threads = own.omp_set_num_threads if arguments.mkl else own.openblas_set_num_threads
    counts = sorted({min(count, len(os.sched_getaffinity(0))) for count in (1, 4, 16)})

    print_header("Calls", "Threads", "Over 5% slower", "Worst", "Gain missed", "Most missed")
    with (
        tempfile.NamedTemporaryFile("r", encoding="utf-8") as log,
        open(arguments.csv, "w", buffering=1, newline="", encoding="utf-8") as file,
    ):
        table = csv.writer(file)
        table.writerow(field.name for field in fields(Timing))
        logged = {"GPUBLAS_LOG": "calls", "GPUBLAS_LOG_FILE": log.name}
        copies = [
            load_copy(arguments.library, GPUBLAS_BLAS=path, **settings)
            for settings in ({"GPUBLAS_MODE": "gpu"}, {}, logged)
        ]
        lapacks = [own, *(Gpublas(copy._name) for copy in copies)]
        groups = {
            "Level 3": (products([own, *copies]), arguments.count),
            "LAPACK": (solvers(lapacks, lapack_case), arguments.count // 2),
        }
        if arguments.spectral:
            groups = {"Spectra": (solvers(lapacks, spectral_case), arguments.count // 2)}
        with open(log.name, encoding="utf-8") as reader:
            for group, (trials, count) in groups.items():
                timings: list[Timing] = []
                for _, trial in zip(range(count), trials, strict=False):
                    for threads in counts:
                        set_threads(threads)
                        timings.append(Timing(group, threads, trial.name, *measure(trial, reader)))
                        table.writerow(astuple(timings[-1]))
                    trial.check_gpu()
                for threads in counts:
                    summarise([timing for timing in timings if timing.threads == threads])


if __name__ == "__main__":
    main()
