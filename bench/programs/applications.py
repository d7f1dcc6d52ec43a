"""Times unchanged third-party programs from start to end, with and without gpublas.

They must be on PATH. Debian has quantum-espresso, xtb, mumps-test, r-base-core and octave, and
conda-forge has dftbplus.
"""

import itertools
import math
import os
import random
import re
import resource
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple

from bench.programs.comparison import Job, JobFailed, Run, compare, output_of, parse_arguments

INPUTS = Path(__file__).with_name("inputs")
OCTAVE = ["octave-cli", "--norc", "--no-history", "--quiet"]


class Program(NamedTuple):
    """The results are the numbers in the one group of the pattern, wherever that is printed."""

    command: list[str]
    pattern: str = r"results:(.*)"
    tolerance: float = 1e-9
    stdin: bytes = b""
    ranks: int = 0
    variables: Mapping[str, str] = {}


def write_input(folder: Path, name: str, **values: object) -> None:
    text = Template((INPUTS / name).read_text("utf-8")).substitute(values)
    (folder / name).write_text(text, "utf-8")


def box(count: float) -> list[int]:
    """The sides of a box of about this many cells, as near to a cube as may be."""
    sides: list[int] = []
    for left in (3, 2, 1):
        sides.append(max(1, round((count / math.prod(sides)) ** (1 / left))))
    return sides


def cells(sides: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, sides))


def atom(element: str, place: Sequence[float]) -> str:
    return " ".join([element, *(f"{x:.6f}" for x in place)])


def quantum_espresso(folder: Path, scale: float) -> Program:
    """The ground state of 144 shaken atoms of silicon, with an MPI rank for each CPU."""
    output_of(["ld1.x"], {}, folder, (INPUTS / "pseudopotential.in").read_bytes())
    sides, shake, edge = box(18 * scale), random.Random(1), 5.43
    corners = [corner for corner in cells([2, 2, 2]) if sum(corner) % 2 == 0]
    atoms = []
    for cell, corner, shift in itertools.product(cells(sides), corners, (0, 0.25)):
        place = [edge * (i + j / 2 + shift) for i, j in zip(cell, corner, strict=True)]
        atoms.append(atom("Si", [x + shake.uniform(-0.05, 0.05) for x in place]))
    x, y, z = (edge * side for side in sides)
    write_input(folder, "silicon.in", count=len(atoms), atoms="\n".join(atoms), x=x, y=y, z=z)
    ranks = max(2, len(os.sched_getaffinity(0)))
    return Program(["pw.x", "-in", "silicon.in"], r"! +total energy += (.*) Ry", 1e-8, ranks=ranks)


def write_waters(folder: Path, scale: float) -> None:
    """216 molecules on a grid, each turned at random."""
    turn, atoms = random.Random(1), []
    for cell in cells(box(216 * scale)):
        oxygen, angle, axes = [3.1 * i for i in cell], turn.uniform(0, math.tau), turn.randrange(3)
        atoms.append(atom("O", oxygen))
        for bond in (angle, angle + math.radians(104.5)):
            step = [0.96 * math.cos(bond), 0.96 * math.sin(bond), 0]
            atoms.append(atom("H", [oxygen[i] + step[i - axes] for i in range(3)]))
    (folder / "waters.xyz").write_text("\n".join([str(len(atoms)), "", *atoms, ""]), "utf-8")


def dftb_plus(folder: Path, scale: float) -> Program:
    """The tight-binding energy of a drop of water."""
    write_waters(folder, scale)
    write_input(folder, "dftb_in.hsd")
    return Program(["dftb+"], r"Total Energy: +(\S+) H")


def xtb(folder: Path, scale: float) -> Program:
    """The same drop's energy, gradient and gap."""
    write_waters(folder, scale)
    pattern = r"\| (?:TOTAL ENERGY|GRADIENT NORM|HOMO-LUMO GAP) +(\S+)"
    return Program(["xtb", "waters.xyz", "--norestart"], pattern, 1e-7)


def mumps(folder: Path, scale: float) -> Program:
    """Convection and diffusion on a grid of 56³ points, by the solver's own example program."""
    side = max(2, round(56 * scale**0.5))  # the largest dense block's order grows as its square
    entries = []
    for row, cell in enumerate(cells([side] * 3), 1):
        entries.append(f"{row} {row} 6")
        for i, stride in zip(cell, (side * side, side, 1), strict=True):
            if i > 0:
                entries += [f"{row} {row - stride} -1.1", f"{row - stride} {row} -0.9"]
    lines = [str(side**3), str(len(entries)), *entries, *["1"] * side**3, ""]
    command = shutil.which("dsimpletest") or "/usr/lib/mumps/dsimpletest"
    return Program([command], r"Solution is([-+.\dE\s]*\d)", stdin="\n".join(lines).encode())


def script(
    interpreter: list[str], name: str, *options: str, **variables: str
) -> Callable[[Path, float], Program]:
    command = [*interpreter, str(INPUTS / name), *options]
    return lambda _, scale: Program([*command, str(scale)], variables=variables)


PROGRAMS = {program.__name__: program for program in (quantum_espresso, dftb_plus, xtb, mumps)} | {
    "cholmod": script(OCTAVE, "poisson.m"),
    "cholmod_passive": script(OCTAVE, "poisson.m", OMP_WAIT_POLICY="passive"),
    "octave_reduction": script(OCTAVE, "reduction.m"),
    "r_regression": script(["Rscript"], "regression.R"),
    "r_kriging": script(["Rscript"], "kriging.R", "default"),
    "r_kriging_blas": script(["Rscript"], "kriging.R", "blas"),
}


def job_of(program: Program, folder: Path) -> Job:
    if not shutil.which(program.command[0]):
        raise JobFailed(f"{program.command[0]} is not installed")
    mpirun, own = [], {"OMP_STACKSIZE": "1G"}  # for DFTB+'s and xtb's threads
    if program.ranks:
        mpirun = ["mpirun", "-n", str(program.ranks), "--oversubscribe", "--allow-run-as-root"]
        own = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

    def run(launcher: list[str], variables: dict[str, str]) -> Run:
        command, started = [*mpirun, *launcher, *program.command], time.perf_counter()
        output = output_of(
            command, {**own, **program.variables, **variables}, folder, program.stdin
        )
        seconds = time.perf_counter() - started
        results = " ".join(re.findall(program.pattern, output)).split()
        if not results:
            raise JobFailed(f"it printed no result\n{output[-2000:]}")
        return Run(seconds, [float(result) for result in results])

    return Job(run, program.tolerance)


def main() -> None:
    arguments = parse_arguments(__doc__, PROGRAMS, "programs.csv")
    _, most = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (most, most))  # DFTB+ and xtb overflow the default
    compare(arguments, lambda name, folder: job_of(PROGRAMS[name](folder, arguments.scale), folder))
