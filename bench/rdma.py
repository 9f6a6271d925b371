"""Sets gpuvet's RDMA write rate beside ib_write_bw's, on SoftRoCE in an emulated guest.

Both rates are those of the guest's one CPU, so only their ratio means anything. It shows that
gpuvet's way of posting and timing costs nothing that perftest's does not. Needs no GPU.
"""

import json
import statistics
import sys
from pathlib import Path

import programs

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))
from guest import Guest  # noqa: E402

LEAST_RATIO = 0.9


def own_rate(guest: Guest) -> tuple[float, int]:
    """In Gb/s, and the size of its messages."""
    report = json.loads(guest.mpirun(["n1", "n2"], "gpuvet-mpi --only rdma --across --json").stdout)
    figures = report["fleet"]["rail_tests"][0]["seen"]["measurements"]
    write = next(each for each in figures if each.get("direction") == "push")
    return write["value"] * 8, write["bytes"]


def perftest_rate(guest: Guest, size: int) -> float:
    test = f"ib_write_bw -x 0 -F --report_gbits -s {size} -n 100"
    listening = "until grep -q :4853 /proc/net/tcp /proc/net/tcp6; do sleep 0.1; done"
    script = f"{test} -d n2_0 >/dev/null &\n{listening}\n{test} -d n1_0 127.0.0.1; wait"
    rows = (line.split() for line in guest.run(script, check=True).stdout.splitlines())
    return next(float(row[3]) for row in rows if row[:1] == [str(size)])


def main() -> int:
    options = programs.option_parser(__doc__, rounds=5).parse_args()
    ratios = []
    with Guest(options.bin.resolve()) as guest:
        guest.add_node("n1", rails=1)
        guest.add_node("n2", rails=1)
        for _ in range(options.rounds):
            own, size = own_rate(guest)
            peer = perftest_rate(guest, size)
            ratios.append(own / peer)
            print(f"gpuvet {own:.3f} Gb/s, ib_write_bw {peer:.3f} Gb/s, ratio {ratios[-1]:.2f}")
    ratio = statistics.median(ratios)
    print(f"The median ratio is {ratio:.2f}, and must be at least {LEAST_RATIO}.")
    return 0 if ratio >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
