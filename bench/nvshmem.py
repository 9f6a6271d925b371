#!/usr/bin/env python3
"""Holds `bandwidth --path nvshmem` to NVSHMEM's perftest, with two PEs on GPU 0. It needs Open MPI.

The exit status is 1 when a target is missed.
"""

import re
import sys
from pathlib import Path

import programs
from side_by_side import Table

SMALLEST, LARGEST = 64 << 10, 256 << 20
MPIRUN = (
    "mpirun --allow-run-as-root --oversubscribe --host localhost:2 -n 2 --mca pml ob1"
    " --mca btl self,vader --mca oob_tcp_if_include lo -x NVSHMEMTEST_USE_MPI_LAUNCHER=1"
    " -x NVSHMEM_MACHINE_READABLE_OUTPUT=1 -x NVSHMEM_REMOTE_TRANSPORT=none"
)
# perftest's idle PE spins on the same GPU, and its defaults then fall far short. So it also runs
# with more blocks and repeats, and its better rate counts.
OPTIONS = ("", "-c 128 -t 1024 -n 300")
# By gpuvet's metric and scope.
RIVALS = {
    "put block": "shmem_put_bw",
    "get block": "shmem_get_bw",
    "put stream": "bw --issue on_stream --dir write",
    "get stream": "bw --issue on_stream --dir read",
}


def perftest(folder: Path, command: str) -> programs.Run:
    """Figures are named by their size."""
    program, *arguments = f"{command} -b {SMALLEST} -e {LARGEST}".split()
    best: dict[str, float] = {}
    for options in OPTIONS:
        run = programs.execute(
            [*MPIRUN.split(), str(folder / program), *arguments, *options.split()]
        )
        for size, rate in re.findall(r"___size__(\d+)___\w+ ([\d.]+)", run.output):
            best[size] = max(best.get(size, 0), float(rate))
    run.figures = best
    return run


def ours(program: Path) -> programs.Run:
    sizes = f"{SMALLEST}:{LARGEST}"
    run = programs.gpuvet(str(program), f"bandwidth --devices 0 --path nvshmem --sizes {sizes}")
    run.figures = {
        f"{each['metric']} {each.get('scope', 'stream')} {each['bytes']}": each["value"]
        for each in run.report["measurements"]
    }
    return run


def main() -> int:
    parser = programs.option_parser(__doc__, rounds=3)
    parser.add_argument("--perftest", type=Path, required=True, help="the folder of its programs")
    options = parser.parse_args()

    table = Table({name: [] for name in ("ours", *RIVALS)})
    for _ in range(options.rounds):
        table.runs["ours"].append(ours(options.bin / "gpuvet"))
        for name, command in RIVALS.items():
            table.runs[name].append(perftest(options.perftest, command))
    for name in RIVALS:
        for size in table.runs[name][0].figures:
            own = table.median("ours", f"{name} {size}")
            table.ratio(f"{name}, {int(size) >> 10} KiB", own, table.median(name, size), 0.98)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
