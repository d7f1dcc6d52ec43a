"""Runs a benchmark: run.py COMMAND [--help]. docs/performance.md has the figures."""

import importlib
import sys
from pathlib import Path

COMMANDS = {
    "jobs": ("programs.jobs", "whole NumPy, scikit-learn and PyTorch jobs"),
    "programs": ("programs.applications", "Quantum ESPRESSO, DFTB+, xtb, MUMPS, Octave and R"),
    "clients": ("programs.clients", "their functions, with and without the preload"),
    "client-sweep": ("programs.client_sweep", "more of those, at new sizes"),
    "spinners": ("programs.spinners", "a few of those, while other libraries' threads spin"),
    "gemm": ("calls.gemm", "products, beside OpenBLAS, cuBLAS, NVBLAS and the floor"),
    "routines": ("calls.routines", "any routine of table.py, beside its peers"),
    "inputs": ("calls.inputs", "eigenproblems and the SVD of ordinary and of hard matrices"),
    "interfaces": ("calls.interfaces", "level 3 through Fortran and CBLAS, with random flags"),
    "callers": ("calls.callers", "many callers at once, and the first call"),
    "repeated": ("calls.repeated", "products with a vector, and solves, on one matrix"),
    "memory": ("calls.memory", "a product under GPUBLAS_MEMORY"),
    "timings": ("routing.timings", "random calls near the break-even, on the CPU and the GPU"),
    "fit": ("routing.fit", "fits the cost formula's rates to such timings"),
    "routing": ("routing.judge", "the gain that the routes miss on them"),
    "plot": ("plot", "draws the CSV file of jobs, programs, gemm or routines"),
}


def main() -> None:
    command = sys.argv[1] if sys.argv[1:] else ""
    if command not in COMMANDS:
        print(__doc__, *(f"  {name:14}{row[1]}" for name, row in COMMANDS.items()), sep="\n")
        raise SystemExit(0 if command in ("-h", "--help") else 2)
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    sys.argv[:2] = [f"run.py {command}"]

    # Only now, since the harness changes NumPy's settings, which a client's must keep.
    importlib.import_module("bench." + COMMANDS[command][0]).main()


if __name__ == "__main__":
    main()
