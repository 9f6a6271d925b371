"""Whole outputs, held against those in tests/golden. `make golden` writes them anew."""

import os
import re
import shlex

import pytest
from programs import SOURCE, gpuvet

GOLDEN = SOURCE / "tests/golden"
RENEW = os.environ.get("GPUVET_RENEW_GOLDEN") == "1"

HGX = "--simulate hgx-h100"
PAIR = "--simulate rtx6000ada-pair"
NARROW_LINK = f"{PAIR} --fault pcie-width:gpu=1,lanes=4"
IMPORTS = "tests/data/imports"

# The name of a file, whose extension chooses the format, and the command that writes it.
# One that ends in .out holds what the command prints.
CASES = {
    "hgx-h100.txt": HGX,
    "hgx-h100-quick.txt": f"{HGX} --level quick",
    "hgx-h100-slow-pair.txt": f"{HGX} --fault peer-slow:from=5,to=2,factor=0.4",
    "hgx-h100-links-down.txt": f"{HGX} --level quick --fault nvlink-down:gpu=5,links=6",
    "hgx-h100-wrong-data.txt": f"{HGX} --fault stuck-bit:gpu=1 --fault peer-flip:from=3,to=4",
    "hgx-h100-hang.txt": f"{HGX} --level quick --step-timeout 0.2 --fault stall:gpu=2",
    "hgx-h100-lost.txt": f"{HGX} --level quick --fault off-bus:gpu=6",
    "dgx1-v100-quick.txt": "--simulate dgx1-v100 --level quick",
    "rtx4090-pair.txt": "--simulate rtx4090-pair",
    "h100-vm.json": "--simulate h100-vm",
    "h100-vm-lost-put.json": "--simulate h100-vm --only pes --fault put-lost:pe=1",
    "h100-vm-burn-in.txt": "--simulate h100-vm --level deep --fault overheats:gpu=0,after=20",
    "hgx-h100.out": HGX,
    "narrow-link.out": NARROW_LINK,
    "no-driver.txt": "--simulate h100-vm --fault no-driver",
    **{f"narrow-link.{end}": NARROW_LINK for end in ("txt", "json", "html", "md", "csv", "prom")},
    "bandwidth.txt": f"bandwidth {HGX} --sizes 1M:16M",
    "bandwidth.json": f"bandwidth {PAIR} --path host --sizes 16M",
    "topo.txt": "topo --simulate a100-pcie-bridged",
    "hello-kernel.txt": "hello --simulate h100-vm",
    "hello-vecadd.txt": "hello vecadd --simulate h100-vm",
    "hello-pes.txt": f"hello pes {PAIR}",
    "explain-nvbandwidth.txt": f"explain {IMPORTS}/nvbandwidth.txt {IMPORTS}/smi-topo.txt",
    "explain-peer-bandwidth.txt": f"explain {IMPORTS}/peer-bandwidth.txt",
    "explain-nccl.txt": f"explain {IMPORTS}/nccl.log",
    "explain-smi.json": f"explain {IMPORTS}/smi-q.txt {IMPORTS}/smi-nvlink.txt",
    "explain-log.txt": f"explain {IMPORTS}/errors.log",
    "explain-log.json": f"explain {IMPORTS}/errors.log",
    "explain-figures.txt": "explain --gpu h100 --measured peer=370,150",
    "explain-expected.txt": "explain --gpu a100",
    "explain-error.txt": "explain --error 802",
    "explain-saved-cluster.txt": "explain tests/data/reports/schema-1-cluster.json",
    "compare.txt": "compare {nodes}",
    "compare.html": "compare {nodes}",
    "compare-baseline.json": "compare {nodes}/node4.json --baseline {nodes}/node1.json",
}

# What differs from run to run, from build to build, or with the layout of the source.
UNSTEADY = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "DATE"),
    (r'("seconds": |gpuvet_run_\w+_seconds\{.*\} )[\d.e+-]+', r"\1TIME"),
    (r"  \([\d.]+ s\)$", ""),
    (r"<li>[\d.]+ s</ul>", "</ul>"),
    (r"CUDA [\d.]+ for sm_[\w ]+ and PTX", "KERNELS"),
    (r'(gpuvet |version="|"version": ")\d+\.\d+\.\d+', r"\1VERSION"),
    (r"src/[\w/]+\.[ch]pp:\d+", "SOURCE"),
]


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """Five nodes' reports. One node has a slow host link, and one has bad memory."""
    folder = tmp_path_factory.mktemp("nodes")
    faults = {4: "--fault host-slow:gpu=0,factor=0.88", 5: "--fault stuck-bit:gpu=0"}
    for node in range(1, 6):
        options = f"--simulate h100-vm --level quick --seed {node} {faults.get(node, '')}"
        gpuvet(*options.split(), "--node-name", f"node{node}", "--report-dir", folder)
    return folder


@pytest.mark.parametrize("name", CASES)
def test_the_output_is_the_golden_one(name, nodes, tmp_path):
    arguments = shlex.split(CASES[name].format(nodes=nodes))
    printed = name.endswith(".out")
    file = () if printed else ("--output", tmp_path / name)
    finished = gpuvet(*arguments, *file, cwd=SOURCE, env={})
    assert finished.stderr == ""
    output = finished.stdout if printed else (tmp_path / name).read_text()
    for pattern, stand_in in UNSTEADY:
        output = re.sub(pattern, stand_in, output)
    if RENEW:
        (GOLDEN / name).write_text(output)
    assert output == (GOLDEN / name).read_text(), "if the change is meant, run `make golden`"


def test_every_golden_file_belongs_to_a_case():
    assert {path.name for path in GOLDEN.iterdir()} == set(CASES)
