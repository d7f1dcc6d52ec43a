"""Families of hard matrices. Each is a row of FAMILIES."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from exact import adjoint


class Maker:
    """The seeded parts that the matrices of one type and order are made of."""

    def __init__(self, dtype, n, seed):
        self.n, self.random = n, np.random.default_rng(seed)
        self.is_complex = np.dtype(dtype).kind == "c"
        self.is_double = np.finfo(dtype).bits == 64
        self.index = np.arange(n)

    def by_precision(self, double, single):
        return double if self.is_double else single

    def noise(self, rows, cols):
        parts = self.random.uniform(-1, 1, (2, rows, cols))
        return parts[0] + 1j * parts[1] if self.is_complex else parts[0]

    def general(self, rows=None):
        """Well conditioned, as are all its leading blocks."""
        rows = rows or self.n
        return np.eye(rows, self.n) + self.noise(rows, self.n) / (3 * rows**0.5)

    def hermitian(self, definite=True):
        a = self.general()
        a[self.index, self.index] *= 1 if definite else self.random.choice([-1, 1], self.n)
        return (a + adjoint(a)) / 2

    def grading(self, decades, order, count=None):
        count = count or self.n
        exponents = np.linspace(0.5, -0.5, count)
        if order == "up":
            exponents = exponents[::-1]
        elif order == "shuffled":
            exponents = self.random.permutation(exponents)
        elif order == "step":
            exponents = np.where(np.arange(count) < 3, 0.5, -0.5)
        return 10 ** (self.by_precision(*decades) * exponents)

    def within(self, a, width):
        return np.triu(np.tril(a, width), -width)

    def from_bands(self, diagonal, beside, hermitian=True):
        phases = self.noise(1, self.n - 1)[0]
        a = np.diag(beside * phases / abs(phases), 1)
        return np.diag(diagonal) + a + hermitian * adjoint(a)


def scaled(a, rows, cols):
    return rows[:, None] * a * cols


# Hermitian matrices. Their entries span the decades that are named.


def graded(make, decades, order, definite=True, width=None):
    d = make.grading(decades, order) ** 0.5
    return scaled(make.within(make.hermitian(definite), width or make.n), d, d)


def weakly_coupled(make, order):
    """Nearly tridiagonal, so that any needless mixing of rows shows."""
    a, d = make.hermitian(), make.grading((16, 8), order) ** 0.5
    return scaled(make.within(a, 1), d, d) + a * d.min() ** 2 * 1e-3


def arrow(make, order, tip):
    a, d = make.hermitian(), make.grading((16, 8), order) ** 0.5
    shaft = np.delete(make.index, tip)
    a[np.ix_(shaft, shaft)] = np.diag(a.diagonal()[shaft])
    return scaled(a, d, d)


def blocks(make, part, sizes=(1, 1e20, 1e-6, 1e10)):
    block = np.searchsorted(np.array([0.3, 0.45, 0.85]) * make.n, make.index)
    return part(make) * (block[:, None] == block) * np.array(sizes)[block]


def chain(make):
    return make.from_bands(np.full(make.n, 2.0), 1)


def masked(make, part, first):
    """Unused rows have a huge diagonal element, and zeros beside it."""
    is_masked = (make.index if first else make.index[::-1]) < make.n // 6
    return scaled(part(make), ~is_masked, ~is_masked) + np.diag(is_masked * 1e20)


def penalised(make):
    """Fixed rows have a huge diagonal element, and keep their couplings."""
    return make.hermitian() + np.diag((make.index < 4) * make.by_precision(1e20, 1e12))


def covariance(make, order):
    x = make.noise(3 * make.n, make.n) * make.grading((2, 2), order)
    return adjoint(x) @ x


def kernel(make):
    x = make.random.uniform(0, 1, (make.n, 3))
    return np.exp(-((x[:, None] - x) ** 2).sum(2)) + 1e-2 * np.eye(make.n)


def laguerre(make):
    return make.from_bands(2.0 * make.index + 1, make.index[1:])


def hermite(make):
    return make.from_bands(np.full(make.n, 0.25), np.sqrt(make.index[1:] / 2))


def ramp(make, width):
    return make.within(make.hermitian(), width) * make.n**0.5 + np.diag(make.index + 1.0)


def hopping(make, has_edge_state):
    """A zero diagonal, so that the values come in pairs of opposite sign."""
    beside = 1 - make.index % 2 / 2 if has_edge_state else make.grading((16, 8), "down")
    return make.from_bands(np.zeros(make.n), beside[1:])


def disordered(make):
    """Each vector decays to both sides of some row."""
    return make.from_bands(make.random.uniform(4, 14, make.n), 1)


def wild(make, hermitian):
    diagonal, beside = make.grading((12, 6), "shuffled"), make.grading((12, 6), "shuffled")[1:]
    return make.from_bands(diagonal, beside, hermitian)


def birth_and_death(make):
    """Symmetrised rates of a chain that is nearly singular."""
    rates = make.grading((8, 4), "down", make.n + 1)
    return make.from_bands(rates[1:] + rates[:-1], rates[1:-1])


def interleaved(make):
    """Two copies of a graded matrix, as for two spins."""
    return np.kron(graded(make, (20, 10), "down")[::2, ::2], np.eye(2))[: make.n, : make.n]


def saddle(make):
    a = graded(make, (10, 6), "down")
    a[-make.n // 4 :, -make.n // 4 :] = 0
    return a


def decaying(make):
    """Full, but nearly banded."""
    distance = abs(make.index[:, None] - make.index)
    return make.hermitian() * make.n**0.5 * 0.1**distance + np.diag(make.index + 1.0)


def polynomial(make):
    """Chebyshev polynomials at random points, with growing coefficients."""
    x = make.random.uniform(-1, 1, 3 * make.n)
    return np.polynomial.chebyshev.chebvander(x, make.n - 1) * make.grading((12, 5), "up")


def kahan(make):
    sine = 10 ** (-make.by_precision(8, 4) / make.n)
    above = np.triu(np.ones((make.n, make.n)), 1) * (1 - sine**2) ** 0.5 / make.n**0.5
    return (sine**make.index)[:, None] * (np.eye(make.n) - above)


def flipped(part):
    return lambda make: np.flip(part(make), (-2, -1))


# General matrices.


def two_sided(make, rows=None, cols=None, height=1.0, width=None):
    """`rows` and `cols` are each the decades and the order of a scaling."""
    m = int(height * make.n)
    a = make.within(make.general(m), width or m)
    return scaled(
        a, make.grading(*rows, m) if rows else np.ones(m), make.grading(*cols) if cols else 1
    )


def regression(make):
    """As Longley's data: a constant, and columns with large means in different units."""
    a = (make.noise(2 * make.n, make.n) + 20) * make.grading((5, 3), "shuffled")
    a[:, 0] = a.real.min()
    return a


def bidiagonal(make, slope, beside):
    return make.from_bands(1.0 + slope * make.index, beside, hermitian=False)


def tall_blocks(make):
    return np.vstack([blocks(make, Maker.general) for _ in range(2)])


# Pencils, as A and B.


def gaussians(make):
    """Distant hydrogen atoms in an even-tempered basis. In double, cond(B) nears 1e14."""
    size, ratio = make.by_precision((60, 1.33) if make.n >= 60 else (20, 1.22), (20, 2.2))
    atom, step = np.divmod(make.index, size)
    p = 0.01 * ratio ** (size - 1 - step)
    total, product = p[:, None] + p, p[:, None] * p
    b = (2 * product**0.5 / total) ** 1.5 * (atom[:, None] == atom)
    return b * (3 * product / total - 2 * (total / np.pi) ** 0.5), b


def conditioned(make, decades):
    q = np.linalg.qr(make.noise(make.n, make.n))[0]
    return make.hermitian(), q * make.grading(decades, "down") @ adjoint(q)


def masked_pencil(make):
    return masked(make, chain, first=False), np.diag(make.index + 9.0)


def graded_mass(make, order):
    return make.hermitian(), graded(make, (14, 6), order)


# Matrices whose eigenvalues are ill conditioned, or stall a QR iteration.

NONNORMAL = ["companion", "jordan", "grcar", "frank", "cyclic", "stochastic", "nilpotent"]
NONNORMAL += ["nearly-low-rank"]


def nonnormal(make: Maker, name: str) -> np.ndarray:
    n, noise = make.n, make.noise(make.n, make.n)
    below, q = np.eye(n, k=-1), np.linalg.qr(noise)[0]
    return {
        "companion": below + noise * (make.index == 0)[:, None],
        "jordan": q @ (2 * np.eye(n) + below) @ adjoint(q),
        "grcar": np.triu(np.tril(np.ones((n, n)), 3)) - below,
        "frank": np.triu(n - np.maximum.outer(make.index, make.index), -1),
        "cyclic": np.roll(np.eye(n), 1, 0),
        "stochastic": abs(noise) / abs(noise).sum(1, keepdims=True),
        "nearly-low-rank": noise[:, :3] @ noise[3:6]
        + graded(make, (8, 3), "down") * make.by_precision(1e-9, 1e-4),
        "nilpotent": q @ np.triu(noise, 1) @ adjoint(q),
    }[name]


@dataclass(frozen=True)
class Family:
    name: str
    shapes: (
        str  # which routines take it: hermitian, definite, general, square, nonsymmetric or pencil
    )
    build: Callable
    has_tails: bool = False  # it is a band matrix with separate values
    may_forward: bool = False


def rows_for(shapes, name, build, orders, **options):
    return [Family(f"{name}-{o}", shapes, partial(build, order=o), **options) for o in orders]


def scalings(name, decades, orders, **options):
    def both(make, order):
        return two_sided(make, (decades, order), (decades, order))

    def of_rows(make, order, **shape):
        return two_sided(make, rows=(decades, order), **shape)

    def of_cols(make, order, **shape):
        return two_sided(make, cols=(decades, order), **shape)

    return [
        *rows_for(SQUARE, f"rows-{name}", of_rows, orders, **options),
        *rows_for(SQUARE, f"columns-{name}", of_cols, orders, **options),
        *rows_for(GENERAL, f"tall-rows-{name}", partial(of_rows, height=2), orders, **options),
        *rows_for(GENERAL, f"tall-columns-{name}", partial(of_cols, height=1.4), orders, **options),
        *(rows_for(SQUARE, f"both-{name}", both, orders[:1], **options) if decades[0] < 99 else []),
    ]


HERMITIAN, DEFINITE = "hermitian", "hermitian definite"
GENERAL, SQUARE, PENCIL = "general", "general square", "pencil"
STEEP = (20, 7), "down"
ENDS, ORDERS = ["down", "up"], ["down", "up", "shuffled"]


def pencil_of(a, b):
    return lambda make: (a(make), b(make))


def adjoint_of(part):
    return lambda make: adjoint(part(make))


def down(decades):
    return partial(graded, decades=decades, order="down")


# fmt: off
FAMILIES = [
    Family("plain", DEFINITE, Maker.hermitian),
    Family("offset", DEFINITE, lambda make: make.hermitian() + 1e3),
    Family("kernel", DEFINITE, kernel),
    *rows_for(DEFINITE, "covariance", covariance, ORDERS),

    *rows_for(DEFINITE, "graded-5", partial(graded, decades=(5, 5)), ENDS),
    *rows_for(DEFINITE, "graded-20", partial(graded, decades=(20, 10)), [*ORDERS, "step"]),
    *rows_for(HERMITIAN, "indefinite-80", partial(graded, decades=(80, 14), definite=False), ENDS),
    *rows_for(DEFINITE, "graded-300", partial(graded, decades=(300, 30)), ENDS, may_forward=True),
    Family("negative", HERMITIAN, lambda make: -graded(make, (20, 10), "down")),
    Family("saddle", HERMITIAN, saddle),
    Family("penalised", DEFINITE, penalised),

    *rows_for(DEFINITE, "tridiagonal", partial(graded, decades=(20, 10), width=1), ORDERS),
    *rows_for(DEFINITE, "banded", partial(graded, decades=(20, 10), width=3), ENDS),
    *rows_for(DEFINITE, "weakly-coupled", weakly_coupled, ENDS),
    *rows_for(DEFINITE, "arrow-first", partial(arrow, tip=0), ENDS, may_forward=True),
    *rows_for(DEFINITE, "arrow-last", partial(arrow, tip=-1), ENDS, may_forward=True),
    Family("interleaved", DEFINITE, interleaved, may_forward=True),
    Family("chain", DEFINITE, chain),
    Family("birth-and-death", DEFINITE, birth_and_death),
    Family("hopping-graded", HERMITIAN, partial(hopping, has_edge_state=False), may_forward=True),
    Family("hopping-edge", HERMITIAN, partial(hopping, has_edge_state=True), may_forward=True),
    Family("wild-tridiagonal", HERMITIAN, partial(wild, hermitian=True)),

    Family("blocks", DEFINITE, partial(blocks, part=Maker.hermitian)),
    Family("masked-chain", DEFINITE, partial(masked, part=chain, first=False)),
    Family("masked-first", DEFINITE, partial(masked, part=Maker.hermitian, first=True)),

    Family("laguerre", DEFINITE, laguerre, has_tails=True),
    Family("laguerre-flipped", DEFINITE, flipped(laguerre), has_tails=True),
    Family("hermite", HERMITIAN, hermite, has_tails=True),
    Family("ramp", HERMITIAN, partial(ramp, width=1), has_tails=True),
    Family("banded-ramp", HERMITIAN, partial(ramp, width=2), has_tails=True),
    Family("decaying", HERMITIAN, decaying, has_tails=True),
    Family("disordered", HERMITIAN, disordered, has_tails=True),

    Family("general", SQUARE, Maker.general),
    Family("regression", GENERAL, regression),
    Family("polynomial", GENERAL, polynomial),
    *scalings("2", (2, 2), ["down"]),
    *scalings("5", (5, 5), ENDS),
    *scalings("20", (20, 7), [*ORDERS, "step"]),
    *scalings("300", (300, 30), ["down", "shuffled"], may_forward=True),
    Family("wide-rows", GENERAL, adjoint_of(partial(two_sided, cols=STEEP, height=1.2))),
    Family("wide-columns", GENERAL, adjoint_of(partial(two_sided, rows=STEEP, height=2))),
    Family("symmetric-graded", SQUARE, partial(graded, decades=(20, 10), order="up")),
    Family("kahan", SQUARE, kahan),
    Family("general-band", SQUARE, partial(two_sided, cols=STEEP, width=2)),
    Family("general-blocks", SQUARE, partial(blocks, part=Maker.general)),
    Family("tall-blocks", GENERAL, tall_blocks, may_forward=True),
    Family("general-masked", SQUARE, partial(masked, part=Maker.general, first=True)),
    Family("bidiagonal-singular", SQUARE, partial(bidiagonal, slope=0, beside=1.3)),
    Family("bidiagonal-ramp", SQUARE, partial(bidiagonal, slope=1, beside=3), has_tails=True),
    Family("wild-upper", SQUARE, partial(wild, hermitian=False), may_forward=True),
    Family("wild-lower", SQUARE, adjoint_of(partial(wild, hermitian=False)), may_forward=True),

    *(Family(name, "nonsymmetric", partial(nonnormal, name=name)) for name in NONNORMAL),

    Family("gaussians-tight-first", PENCIL, gaussians),
    Family("gaussians-tight-last", PENCIL, flipped(gaussians)),
    Family("conditioned-4", PENCIL, partial(conditioned, decades=(4, 2))),
    Family("conditioned-14", PENCIL, partial(conditioned, decades=(14, 5))),
    *rows_for(PENCIL, "graded-mass", graded_mass, ORDERS),
    Family("graded-pencil", PENCIL, pencil_of(down((20, 10)), down((6, 3)))),
    Family("graded-pencil-300", PENCIL, pencil_of(down((300, 30)), chain), may_forward=True),
    Family("masked-pencil", PENCIL, masked_pencil),
]
# fmt: on
