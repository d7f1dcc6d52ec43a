"""LAPACK routines from host memory, beside SciPy's OpenBLAS, PyTorch's MKL and cuSOLVER."""

import csv
import ctypes
import importlib.util
import os
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cusolver import Cusolver, DeviceProblem
from harness import (
    argument_parser,
    load_openblas_and_gpublas,
    print_header,
    print_row,
    seconds_of,
    wait_until_idle,
)
from problems import OPERATIONS, QR_FLOPS, SPECTRAL_FLOPS, Case, Problem
from qr_cusolver import DeviceQrProblem
from qr_problems import QrProblem
from spectral_cusolver import DeviceSpectralProblem
from spectral_problems import SpectralProblem

COLUMNS = ["gpublas", "OpenBLAS", "MKL", "cuSOLVER with copies", "cuSOLVER resident"]
SIZES = "1024,2048,4096,8192,16384"
DEFAULT_CASES = [f"dgetrf:{SIZES},4001,4096P", f"dpotrf:{SIZES},4001,4096U"]
DEFAULT_CASES += ["dgetrs:4001", "dpotri:4001U", "dtrtri:4096U"]
DEFAULT_CASES += [
    kind + operation
    for kind in "dszc"
    for operation in OPERATIONS
    if kind + operation not in ("dgetrf", "dpotrf")
]
OBLONG = "20000x2000,65536x512,400000x300,1000000x100,512x65536,100x1000000"
QR_CASES = [f"dgeqrf:{SIZES},4001", f"dgeqrf:{OBLONG}"]
QR_CASES += ["dgels:65536x512,8192x4096,4096x8192"]
QR_CASES += [
    kind + operation for kind in "dszc" for operation in QR_FLOPS if kind + operation != "dgeqrf"
]
SPECTRAL_CASES = [f"dsyevd:{SIZES},4096N,8192N", "dgesdd:1024,2048,4096,8192,32768x1024"]
SPECTRAL_CASES += [kind + operation for kind in "szc" for operation in ("syevd", "gesdd")]
SPECTRAL_CASES += ["dsyevr", "dsygvd", "dgelsd:30000x1500"]

AnyProblem = Problem | QrProblem | SpectralProblem
PROBLEMS: dict[str, type[AnyProblem]] = dict.fromkeys(QR_FLOPS, QrProblem)
PROBLEMS |= dict.fromkeys(SPECTRAL_FLOPS, SpectralProblem)
DEVICE_PROBLEMS: dict[type, Any] = {
    Problem: DeviceProblem,
    QrProblem: DeviceQrProblem,
    SpectralProblem: DeviceSpectralProblem,
}
NOT_IN_CUSOLVER = ("gelqf", "orglq", "ormlq", "syevr", "gelsd")


class Gpublas(ctypes.CDLL):
    """Its LAPACK names have a version that dlsym does not see."""

    def __getitem__(self, name: str) -> Any:
        dlvsym = ctypes.CDLL(None).dlvsym
        dlvsym.restype = ctypes.CFUNCTYPE(None)
        return dlvsym(ctypes.c_void_p(self._handle), name.encode(), b"gpublas_lapack")


class ScipyOpenblas(ctypes.CDLL):
    def __getitem__(self, name: str) -> Any:
        return super().__getitem__("scipy_" + name)


def in_wheel(package: str, pattern: str) -> str:
    spec = importlib.util.find_spec(package)
    if not spec:
        raise SystemExit(f"{package} is not installed; --peers can leave it out")
    return str(next(Path(str(spec.origin)).parent.parent.glob(pattern)))


def sample_until(seconds: float, sample: Callable[[], float]) -> list[float]:
    """The first is left out, unless it took so long that warming up does not matter."""
    wait_until_idle()
    first = sample()
    if first > 0.25:
        return [first]
    samples = [sample()]
    while sum(samples) < seconds and len(samples) < 9:
        samples.append(sample())
    return samples


def time_library(problem: AnyProblem, who: str, library: ctypes.CDLL) -> float | None:
    try:
        call = problem.through(library, problem.case.operation, problem.a)
    except AttributeError:
        return None  # PyTorch keeps only the part of MKL that it uses

    def sample() -> float:
        problem.reset()
        return seconds_of(call)

    samples = sample_until(0.2 if who == "gpublas" else 0.05, sample)
    problem.check(who)
    return 1e3 * statistics.median(samples)


def is_in_cusolver(case: Case) -> bool:
    underdetermined = case.operation == "gels" and 0 < case.rows < case.n
    return case.operation not in NOT_IN_CUSOLVER and not underdetermined


def time_cusolver(problem: AnyProblem, cusolver: Cusolver) -> tuple[float, float]:
    device = DEVICE_PROBLEMS[type(problem)](cusolver, problem)
    resident = []

    def sample() -> float:
        problem.reset()
        seconds = seconds_of(device.upload)
        resident.append(seconds_of(device.compute))
        return seconds + resident[-1] + seconds_of(device.download)

    device.upload()
    device.compute()  # loads the kernels
    samples = sample_until(0.05, sample)
    try:
        problem.check("cuSOLVER")
    except SystemExit as failure:  # gesvdp fails on large matrices in single precision
        if problem.case.routine not in ("sgesdd", "cgesdd"):
            raise
        print(failure, file=sys.stderr)
    return 1e3 * statistics.median(samples), 1e3 * min(resident)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="*", help=Case.parse.__doc__)
    parser.add_argument("--qr", action="store_true", help="the default cases are those of QR")
    parser.add_argument("--spectral", action="store_true", help="or of eigenvalues and the SVD")
    parser.add_argument("--peers", default="OpenBLAS,MKL,cuSOLVER", help="or fewer, or none")
    parser.add_argument("--cpu-limit", type=float, default=4e11, help="most flops for a CPU peer")
    parser.add_argument("--csv", default=os.devnull, help="also write the times here, for plot.py")
    arguments = parser.parse_args()
    others = SPECTRAL_CASES if arguments.spectral else DEFAULT_CASES
    cases = arguments.cases or (QR_CASES if arguments.qr else others)

    load_openblas_and_gpublas(arguments.library)
    libraries: dict[str, ctypes.CDLL] = {"gpublas": Gpublas(os.path.abspath(arguments.library))}
    cusolver = Cusolver() if "cuSOLVER" in arguments.peers else None
    if "OpenBLAS" in arguments.peers:
        libraries["OpenBLAS"] = ScipyOpenblas(in_wheel("scipy", "scipy.libs/libscipy_openblas-*"))
    if "MKL" in arguments.peers:
        libraries["MKL"] = ctypes.CDLL(in_wheel("torch", "torch/lib/libtorch_cpu.so"))

    print_header("Routine", "n", "", *(f"{name} ms" for name in COLUMNS), "Best peer ÷ gpublas")
    with open(arguments.csv, "w", newline="", encoding="utf-8", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(["routine", "n", "notes", *COLUMNS])
        for case in (case for text in cases for case in Case.parse(text)):
            problem = PROBLEMS.get(case.operation, Problem)(case, libraries["gpublas"])
            times: dict[str, float | None] = dict.fromkeys(COLUMNS)
            for who, library in libraries.items():
                if who == "gpublas" or case.flops <= arguments.cpu_limit:
                    times[who] = time_library(problem, who, library)
            if cusolver and is_in_cusolver(case):
                times[COLUMNS[3]], times[COLUMNS[4]] = time_cusolver(problem, cusolver)
            problem.close()

            ours, *peers = (one for one in list(times.values())[:4] if one)
            row = [case.routine, case.n, case.notes, *times.values()]
            table.writerow(row)
            print_row(*row, min(peers) / ours if peers else None)


if __name__ == "__main__":
    main()
