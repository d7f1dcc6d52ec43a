"""The 30 standard level-3 routines, beside OpenBLAS and tuned NVBLAS."""

import ctypes

from harness import argument_parser, load_openblas_and_gpublas, print_header, print_row, warm_median
from peers import load_tuned_nvblas
from routines import STANDARD_ROUTINES, Call


def milliseconds(call: Call, who: str, library: ctypes.CDLL) -> float:
    call.spoil()
    seconds = warm_median(call.through(library), call.reset, budget=0.2)
    call.check(who)
    return seconds * 1e3


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("routines", nargs="*", default=STANDARD_ROUTINES)
    arguments = parser.parse_args()
    openblas, gpublas = load_openblas_and_gpublas(arguments.library)
    nvblas = load_tuned_nvblas()
    print_header("Routine", "n", "gpublas ms", "OpenBLAS ms", "NVBLAS ms", "Best peer ÷ gpublas")
    for routine in arguments.routines:
        n = 8192 if routine[0] in "sd" else 4096
        call = Call(routine, n, n, n, openblas)
        ours = milliseconds(call, "gpublas", gpublas)
        peers = [
            milliseconds(call, "OpenBLAS", openblas),
            min(milliseconds(call, "NVBLAS", one) for one in nvblas),
        ]
        print_row(routine, n, ours, *peers, min(peers) / ours)


if __name__ == "__main__":
    main()
