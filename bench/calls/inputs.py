"""Eigenproblems and the SVD on ordinary and on hard input, beside OpenBLAS."""

import ctypes
from collections.abc import Callable, Iterator

from bench.calls.routines import time_library
from bench.harness import Array, argument_parser, np
from bench.libraries import load_openblas_and_gpublas
from bench.output import print_header, print_row
from bench.problems.case import Case, Problem
from bench.problems.schur import DRIVERS, SchurProblem
from bench.problems.spectral import SpectralProblem


def covariance(noise: Array, decades: float, shuffled: bool = False) -> Array:
    """Its variables differ in scale by that many decades, from the largest to the smallest."""
    n = noise.shape[1]
    scales = np.logspace(0, -decades, n)
    if shuffled:
        np.random.default_rng(0).shuffle(scales)
    a = (noise + noise.T if len(noise) == n else noise) / (4 * n**0.5) + np.eye(*noise.shape)
    return np.asarray(a * scales * (scales[:, None] if len(a) == n else 1))


def kernel(noise: Array) -> Array:
    x = noise[:, :3].real
    squares = (x**2).sum(1)
    n = noise.shape[1]
    return np.asarray(np.exp(2 * x @ x[:n].T - squares[:, None] - squares[:n]))


def masked(a: Array) -> Array:
    """The last rows are unused: they have 1e20 on their diagonal, and zeros beside it."""
    used = a.shape[1] * 7 // 8
    a[used:], a[:, used:] = 0, 0
    np.fill_diagonal(a[used:, used:], 1e20)
    return a


def chain(n: int) -> Array:
    return 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)


def laguerre(noise: Array) -> Array:
    k = np.arange(noise.shape[1], dtype=float)
    return np.asarray(np.diag(2 * k + 1) + np.diag(k[1:], 1) + np.diag(k[1:], -1))


INPUTS: dict[str, Callable[[Array], Array]] = {
    "random": lambda noise: noise,
    "covariance": lambda noise: covariance(noise, 2),
    "shuffled-covariance": lambda noise: covariance(noise, 2, True),
    "kernel": kernel,
    "low-rank": lambda noise: noise[:, :20] @ noise[: noise.shape[1], :20].T,
    "masked": lambda noise: masked(covariance(noise, 0)),
    "masked-chain": lambda noise: masked(chain(len(noise))),
    "graded": lambda noise: covariance(noise, 10),
    "shuffled-graded": lambda noise: covariance(noise, 10, True),
    "tridiagonal": laguerre,
    "graded-300": lambda noise: covariance(noise, 150),
    "identity": lambda noise: np.eye(*noise.shape),
}


def toeplitz(noise: Array) -> Array:
    k = np.arange(len(noise))
    return np.asarray(noise[:, :2].ravel("F")[k[:, None] - k])


def few_eigenvalues(noise: Array) -> Array:
    """Four of them, with vectors that are not orthogonal."""
    n = len(noise)
    vectors = np.eye(n) + noise / (4 * n**0.5)
    return np.asarray(vectors * (1 + np.arange(n) % 4) @ np.linalg.inv(vectors))


NONSYMMETRIC_INPUTS: dict[str, Callable[[Array], Array]] = {
    "random": lambda noise: noise,
    "toeplitz": toeplitz,
    "markov": lambda noise: abs(noise) / abs(noise).sum(0),
    "nearly-symmetric": lambda noise: noise + (1 - 1e-6) * noise.T,
    "few-eigenvalues": few_eigenvalues,
    "cyclic": lambda noise: np.roll(np.eye(len(noise)), 1, 0),
    "low-rank": INPUTS["low-rank"],
    "ones": np.ones_like,
    "badly-scaled": lambda noise: covariance(noise, 0) * np.logspace(0, 6, len(noise)),
    "triangular": np.triu,
}
DEFAULT_CASES = ["dsyevd:4096,4096N", "dsyevr", "dgesdd:4096,4096N", "dgeev:2048"]


def problems_of(
    case: Case, library: ctypes.CDLL, names: list[str]
) -> Iterator[tuple[str, Problem]]:
    """One problem, which takes each of the inputs in turn."""
    is_general = case.operation in DRIVERS
    problem = (SchurProblem if is_general else SpectralProblem)(case, library)
    a = problem.matrix if isinstance(problem, SchurProblem) else problem.given_a
    noise = a.copy()
    for name, make in (NONSYMMETRIC_INPUTS if is_general else INPUTS).items():
        if names and name not in names:
            continue
        a[:] = make(noise)
        if isinstance(problem, SchurProblem):
            problem.given[0][:] = a
        else:
            a[problem.diagonal] = a[problem.diagonal].real
        yield name, problem
    a[:] = noise
    problem.close()


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="*", help=Case.parse.__doc__)
    known = list(INPUTS | NONSYMMETRIC_INPUTS)
    parser.add_argument("--inputs", nargs="+", choices=known, default=[], help="only these")
    parser.add_argument("--openblas", action="store_true", help="time the one that we forward to")
    arguments = parser.parse_args()

    openblas, gpublas = load_openblas_and_gpublas(arguments.library)
    libraries = {"gpublas": gpublas} | ({"OpenBLAS": openblas} if arguments.openblas else {})

    print_header("Routine", "n", "", "Input", *(f"{who} ms" for who in libraries))
    for case in (case for text in arguments.cases or DEFAULT_CASES for case in Case.parse(text)):
        for name, problem in problems_of(case, gpublas, arguments.inputs):
            times = [time_library(problem, who, library) for who, library in libraries.items()]
            print_row(case.routine, case.n, case.notes, name, *times)
