#!/usr/bin/env python3
"""Times the start of eight helpers on GPU 0 beside an earlier build. It needs both libraries.

It also prints the phases that the model of eight GPUs in docs/performance.md is built from.
The exit status is 1 when a target is missed.
"""

import statistics
import sys
from pathlib import Path

import programs
from side_by_side import Table

EIGHT = "check --devices 0 --ranks 8 --pes 8"
TWO = "check --devices 0 --ranks 2 --pes 2"


def timed(program: Path, arguments: str) -> programs.Run:
    """Its figures are the seconds of its phases."""
    run = programs.gpuvet(str(program), arguments)
    if any(each["check"] in ("pes", "nccl") for each in run.report["skipped"]):
        raise SystemExit(f"{program} left a library out: {run.report['skipped']}")
    run.figures = {each["name"]: each["seconds"] for each in run.report["timeline"]}
    return run


def main() -> int:
    parser = programs.option_parser(__doc__, rounds=7)
    parser.add_argument("--previous", type=Path, required=True, help="the gpuvet of release 0.2")
    options = parser.parse_args()

    ours = options.bin / "gpuvet"
    turns = [("previous", options.previous, EIGHT), ("eight", ours, EIGHT), ("two", ours, TWO)]
    table = Table({})
    for number in range(options.rounds):
        for name, program, arguments in turns if number % 2 else reversed(turns):
            table.runs.setdefault(name, []).append(timed(program, arguments))
    for name, runs in table.runs.items():
        phases = ", ".join(f"{each} {table.median(name, each):.3f}" for each in runs[0].figures)
        print(f"{name}: {statistics.median(run.seconds for run in runs):.3f} s; {phases}")
    share = table.median("eight", "start-helpers") / table.median("previous", "start-helpers")
    table.row("start-helpers, over the previous build's", share, "<=", 0.6)
    whole = table.median("eight", "s") / table.median("previous", "s")
    table.row("the whole run, over the previous build's", whole, "<=", 1)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
