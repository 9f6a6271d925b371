#!/usr/bin/env python3
"""Holds `health`, `nic` and `gpuvet watch` to their targets, on GPU 0. It needs PyTorch.

The exit status is 1 when a target is missed.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from typing import Any

import programs
from side_by_side import Table


def hold_time(table: Table, ours: str, rounds: int) -> None:
    """The other checks are left out, since their time varies by more than these take."""
    base = "check --devices 0 --only launch"
    turns = [("without", base), ("with", f"{base},health")]
    for number in range(rounds):
        for name, arguments in turns if number % 2 else reversed(turns):
            table.runs.setdefault(name, []).append(programs.gpuvet(ours, arguments))
    added = table.median("with", "s") - table.median("without", "s")
    table.row("seconds that health adds to a check", added, "<=", 0.03)


class MatrixLoop:
    def __init__(self) -> None:
        self.torch: Any = importlib.import_module("torch")
        self.matrix = self.torch.randn(8192, 8192, device="cuda", dtype=self.torch.bfloat16)

    def products_a_second(self, seconds: float) -> float:
        batch, count, start = 20, 0, time.monotonic()
        while time.monotonic() - start < seconds:
            for _ in range(batch):
                self.matrix @ self.matrix
            self.torch.cuda.synchronize()
            count += batch
        return count / (time.monotonic() - start)


def beside_watch(loop: MatrixLoop, ours: str, seconds: int) -> tuple[float, float, str]:
    """The loop's rate, the share of a core that watch took with its start, and its verdict."""
    command = [ours, "watch", "--duration", f"{seconds}s", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        rate = loop.products_a_second(seconds)
        report = json.loads(watch.stdout.read() if watch.stdout else "")
        usage = os.wait4(watch.pid, 0)[2]
    return rate, (usage.ru_utime + usage.ru_stime) / report["seconds"], report["verdict"]


def hold_watch(table: Table, ours: str, seconds: int) -> None:
    """The GPU slows as it warms, so each watch is held against the turns before and after it."""
    loop = MatrixLoop()
    loop.products_a_second(15)
    before = loop.products_a_second(10)
    losses, cores, verdicts = [], [], []
    for _ in range(2):
        rate, core, verdict = beside_watch(loop, ours, seconds)
        after = loop.products_a_second(10)
        losses.append(100 * (1 - 2 * rate / (before + after)))
        cores.append(100 * core)
        verdicts.append(verdict)
        before = after
    each = ", ".join(f"{loss:.2f}" for loss in losses)
    table.row("percent that watch slows a matrix loop", statistics.mean(losses), "<=", 0.5, each)
    table.row("percent of a core that watch takes", max(cores), "<=", 2)
    table.row("watches that did not pass", len(verdicts) - verdicts.count("pass"), "<=", 0)


def main() -> int:
    parser = programs.option_parser(__doc__, rounds=31)
    parser.add_argument("--seconds", type=int, default=30, help="of each watch")
    options = parser.parse_args()

    table, ours = Table({}), str(options.bin / "gpuvet")
    hold_time(table, ours, options.rounds)
    hold_watch(table, ours, options.seconds)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
