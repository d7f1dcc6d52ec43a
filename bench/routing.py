"""Whether the default route is ever slower than the program's own BLAS, and what it misses."""

import csv
import ctypes
import statistics
import time
from dataclasses import astuple, dataclass
from itertools import product

from harness import (
    argument_parser,
    load_copy,
    load_openblas_and_gpublas,
    print_header,
    print_row,
    seconds_of,
)
from routines import Call

ALLOWANCE, FORWARDING_SECONDS = 1.05, 20e-9
LONG_SECONDS = 0.005  # what ran before such a call no longer matters


def shapes() -> list[tuple[str, int, int, int]]:
    sizes = [
        (n, n, n)
        for n in (8, 32, 64, 96, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 768, 1024, 1536)
    ]
    sizes += [(n, n, k) for n, k in product((256, 512, 1024, 2048), (8, 16, 32, 64, 128, 192, 512))]
    sizes += [(4096, 4096, k) for k in (8, 32, 64, 128)]
    for long, short in product((2048, 8192, 32768), (2, 8, 32, 64, 128, 256)):
        sizes += [(long, short, short), (short, long, short), (short, short, long)]
    sizes += [(2048, few, 2048) for few in (1, 8, 32, 128)]
    result = [(kind + "gemm", *size) for kind in "ds" for size in sizes]
    oblong = [(n, n) for n in (64, 128, 256, 512, 1024)] + [
        (2048, 32),
        (32, 4096),
        (128, 4096),
        (2048, 128),
    ]
    for x, y in oblong:
        result += [(routine, x, x, y) for routine in ("zgemm", "cgemm", "dsyrk", "ssyr2k", "zherk")]
        result += [
            (routine, x, y, x) for routine in ("dsymm", "strmm", "dtrmm", "strsm", "dtrsm", "ztrsm")
        ]
    return result


@dataclass
class Timing:
    name: str
    own: float
    own_again: float
    default: float
    forced: float

    @property
    def slowdown(self) -> float:
        """Beyond the forwarding cost, and the noise of timing the BLAS against itself."""
        return (self.default - FORWARDING_SECONDS) / max(self.own, self.own_again)

    @property
    def best(self) -> float:
        return min(self.own, self.own_again, self.default, self.forced)


def measure(call: Call, libraries: list[ctypes.CDLL], budget: float) -> Timing:
    """The contenders take turns, as in a program of mixed sizes. A short call is warmed first."""
    functions = [call.through(library) for library in libraries]
    samples: list[list[float]] = [[] for _ in functions]
    deadline = time.perf_counter() + budget
    while len(samples[0]) < 3 or time.perf_counter() < deadline:
        for function, times in zip(functions, samples, strict=True):
            for _ in range(2):
                call.reset()
                seconds = seconds_of(function)
                if seconds > LONG_SECONDS:
                    break
            times.append(seconds)
    call.spoil()
    call.reset()
    functions[1]()
    call.check("gpublas")
    own, default, own_again, forced = map(statistics.median, samples)
    return Timing(call.name, own, own_again, default, forced)


def summarise(threads: int, timings: list[Timing]) -> None:
    worst = max(timings, key=lambda t: t.slowdown)
    slower = sum(t.slowdown > ALLOWANCE for t in timings)
    missed = max(timings, key=lambda t: t.default / t.best)
    lost = sum(t.default - t.best for t in timings) / sum(t.own - t.best for t in timings)
    most_missed = f"{missed.name}: {missed.default / missed.best:.1f}×"
    print_row(threads, slower, f"{worst.name}: {worst.slowdown:.3f}×", f"{lost:.1%}", most_missed)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--csv", default="routing.csv", help="where every timing goes")
    arguments = parser.parse_args()
    openblas, gpublas = load_openblas_and_gpublas(arguments.library)
    libraries = [openblas, gpublas, openblas, load_copy(arguments.library, GPUBLAS_MODE="gpu")]
    results: dict[int, list[Timing]] = {1: [], 4: [], openblas.openblas_get_num_threads(): []}
    with open(arguments.csv, "w", buffering=1, newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["threads", "shape", "own", "own again", "default", "forced"])
        for shape in shapes():
            call = Call(*shape, openblas)
            for threads, timings in results.items():
                openblas.openblas_set_num_threads(threads)
                timing = measure(call, libraries, 0.015)
                if timing.slowdown > ALLOWANCE:  # so short a sample may have met a hiccup
                    timing = measure(call, libraries, 0.4)
                timings.append(timing)
                table.writerow([threads, *astuple(timing)])
    print(f"{len(shapes())} shapes.\n")
    print_header("Threads", "Over 5% slower", "Worst case", "Gain missed in all", "Most missed")
    for threads, timings in results.items():
        summarise(threads, timings)


if __name__ == "__main__":
    main()
