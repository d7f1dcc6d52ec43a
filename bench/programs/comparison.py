"""Times jobs with and without gpublas, and compares their results.

Each run is a new process. The baseline has no gpublas, but has every variable that `gpublas run`
sets for other libraries. The sides take turns, and the times are medians. The time in the
accelerated routines, and the estimate of the saving, are from gpublas's report.
"""

import argparse
import csv
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from bench.output import print_header, print_row

COLUMNS = ["Job", "Without, s", "With, s", "Speed-up"]
COLUMNS += ["In our routines, s", "Estimated ÷ true saving", "Calls on the GPU", "Check"]


class JobFailed(Exception):
    pass


class Run(NamedTuple):
    seconds: float
    results: list[float]
    inside: float = math.nan
    saved: float = math.nan
    gpu_calls: int = 0


class Job(NamedTuple):
    """`run` takes the words to put before the program's name, and the variables to add."""

    run: Callable[[list[str], dict[str, str]], Run]
    tolerance: float


class Row(NamedTuple):
    job: str
    without: float
    preloaded: float
    inside: float
    saved: float
    gpu_calls: int
    agrees: bool


def output_of(
    command: list[str], variables: dict[str, str], folder: Path | None = None, stdin: bytes = b""
) -> str:
    """As a batch job of its own, the command meets no agent that it did not start."""
    environment = os.environ | variables | {"JOB_ID": uuid.uuid4().hex}
    try:
        ended = subprocess.run(
            command, env=environment, cwd=folder, input=stdin, stdout=subprocess.PIPE, check=False
        )
    except FileNotFoundError:
        raise JobFailed(f"{command[0]} is not installed") from None
    output = ended.stdout.decode(errors="replace")
    if ended.returncode:
        raise JobFailed(f"status {ended.returncode}\n{output[-2000:]}")
    return output


def variables_of_run(gpublas: str) -> dict[str, str]:
    """What it adds to a job's environment, other than to load gpublas and to speak to it."""
    listed = subprocess.check_output([gpublas, "run", "env", "-0"], text=True).split("\0")[:-1]
    variables = dict(entry.split("=", 1) for entry in listed)
    return {
        name: value
        for name, value in variables.items()
        if os.environ.get(name) != value and not name.startswith(("LD_", "GPUBLAS_"))
    }


def run_reported(job: Job, gpublas: str, reports: Path) -> Run:
    """Each MPI rank writes a report. The times are those of the busiest."""
    reports.mkdir(parents=True, exist_ok=True)
    for earlier in reports.glob("*.json"):
        earlier.unlink()
    run = job.run([gpublas, "run", f"--json={reports}/%p.json"], {})
    figures = [json.loads(file.read_bytes()) for file in reports.glob("*.json")]
    for rank in figures:
        if rank["why_no_gpu"]:
            raise JobFailed(f"no GPU is usable: {rank['why_no_gpu']}")
    busiest = max(figures, key=lambda rank: rank["seconds_in_routines"])
    return run._replace(
        inside=busiest["seconds_in_routines"],
        saved=busiest["seconds_saved"],
        gpu_calls=sum(row["gpu_calls"] for rank in figures for row in rank["routines"]),
    )


def agree(found: list[float], expected: list[float], tolerance: float) -> bool:
    return len(found) == len(expected) > 0 and all(
        math.isclose(one, other, rel_tol=tolerance) and math.isfinite(one)
        for one, other in zip(found, expected, strict=True)
    )


def measure(name: str, job: Job, gpublas: str, runs: int, reports: Path) -> Row:
    variables = variables_of_run(gpublas)
    without, ours = [], []
    for turn in range(runs):
        ours.append(run_reported(job, gpublas, reports / f"{name}-{turn + 1}"))
        without.append(job.run([], variables))

    expected = without[0].results
    wrong = [run for run in ours if not agree(run.results, expected, job.tolerance)]
    if wrong:
        print(f"{name}: {wrong[0].results} should be {expected}", file=sys.stderr)
    seconds = [statistics.median(run.seconds for run in side) for side in (without, ours)]
    inside = statistics.median(run.inside for run in ours)
    saved = statistics.median(run.saved for run in ours)
    return Row(name, seconds[0], seconds[1], inside, saved, ours[0].gpu_calls, not wrong)


def show(row: Row) -> None:
    """A saving of under a tenth is too near the noise to judge an estimate by."""
    saving = row.without - row.preloaded
    estimate = row.saved / saving if saving > row.without / 10 else None
    whole = (row.without, row.preloaded, row.without / row.preloaded)
    verdict = "agrees" if row.agrees else "DIFFERS"
    print_row(row.job, *whole, row.inside, estimate, row.gpu_calls, verdict)


def show_mean(title: str, rows: list[Row]) -> None:
    without = statistics.geometric_mean(row.without for row in rows)
    ours = statistics.geometric_mean(row.preloaded for row in rows)
    print_row(f"Geometric mean of {title}", without, ours, without / ours)


def parse_arguments(summary: str | None, jobs: Collection[str], table: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=summary, epilog=__doc__.partition("\n\n")[2])
    parser.add_argument("gpublas", help="the path of the command")
    parser.add_argument("jobs", nargs="*", help="by default all of: " + ", ".join(jobs))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every large dimension")
    parser.add_argument("--runs", type=int, default=3, help="on each side")
    parser.add_argument("--csv", default=table, help="for `plot`")
    parser.add_argument("--reports", type=Path, help="a folder in which to keep each run's JSON")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.jobs) - set(jobs):
        parser.error("there is no job " + ", ".join(unknown))
    if arguments.runs < 1 or not arguments.scale > 0:
        parser.error("--runs and --scale must be positive")
    if not (command := shutil.which(arguments.gpublas)):
        parser.error(f"{arguments.gpublas} is not a command")
    arguments.gpublas = os.path.abspath(command)
    arguments.jobs = arguments.jobs or list(jobs)
    return arguments


def compare(
    arguments: argparse.Namespace,
    prepare: Callable[[str, Path], Job],
    groups: Iterable[tuple[str, Collection[str]]] = (),
) -> None:
    """`prepare` gets a job's name and an empty folder. Each group gets a mean of its own."""
    rows: list[Row] = []
    print_header(*COLUMNS)
    with open(arguments.csv, "w", buffering=1, newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(Row._fields)
        for name in arguments.jobs:
            with tempfile.TemporaryDirectory() as scratch:
                reports = (arguments.reports or Path(scratch)).resolve()
                try:
                    job = prepare(name, Path(scratch))
                    rows.append(measure(name, job, arguments.gpublas, arguments.runs, reports))
                except JobFailed as failure:
                    print(f"{name}: {failure}", file=sys.stderr)
                    continue
            show(rows[-1])
            table.writerow(rows[-1])

    for title, names in groups:
        members = [row for row in rows if row.job in names]
        if 1 < len(members) < len(rows):
            show_mean(f"the {len(members)} {title} jobs", members)
    if len(rows) > 1:
        show_mean(f"all {len(rows)}", rows)
    if len(rows) < len(arguments.jobs) or not all(row.agrees for row in rows):
        raise SystemExit("a job failed, or gave another result")
