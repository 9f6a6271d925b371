"""Times `gpuvet compare` on folders of simulated reports."""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

VARIETIES = 50


def simulate(gpuvet: str, seed: int) -> str:
    fault = ["--fault", "host-slow:gpu=2,factor=0.8"] if seed == 0 else []
    command = [gpuvet, "check", "--simulate", "hgx-h100", "--seed", str(seed), "--json", *fault]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def cost(command: list[str]) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and MiB."""
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"{' '.join(command)} did not judge the reports")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuvet", default="build/bin/gpuvet")
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--beside", help="another gpuvet to time, on reports that it wrote itself")
    options = parser.parse_args()
    programs = [options.gpuvet, *filter(None, [options.beside])]
    reports = {each: [simulate(each, seed) for seed in range(VARIETIES)] for each in programs}

    print("| Program | Simulated reports | Output | Seconds | CPU seconds | MiB |")
    print("|---|---|---|---|---|---|")
    for count, program in itertools.product(options.nodes, programs):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for node in range(count):
                text = reports[program][node % VARIETIES]
                text = text.replace('"simulated",', f'"node{node:05}",', 1)
                (folder / f"node{node:05}.json").write_text(text)
            html = ["--output", str(folder / "all.html")]
            for label, more in (("text and HTML", html), ("JSON", ["--json"])):
                seconds, cpu, memory = min(cost([program, "compare", name, *more]) for _ in "123")
                figures = f"{seconds:.1f} | {cpu:.1f} | {memory:.0f}"
                print(f"| {program} | {count} | {label} | {figures} |")


if __name__ == "__main__":
    main()
