"""Whole outputs, compared with those in tests/golden. `make golden` writes them anew."""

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
ONE_LINK = "--only host-link --devices 1"
BURN_IN = "--level deep --only burn-in"
IMPORTS = "tests/data/imports"

# The name of a file, whose extension chooses the format, and the command that writes it.
# One that ends in .out holds what the command prints. Each case pins a layout that no other has,
# and is kept small, so that its diff gets read. Verdicts are pinned by the tests of the judge.
CASES = {
    "hgx-h100.out": HGX,
    "narrow-link.out": f"{NARROW_LINK} --only host-link,peer",
    "narrow-link.txt": NARROW_LINK,
    **{f"narrow-link.{end}": f"{NARROW_LINK} --only host-link,peer" for end in ("html", "md")},
    **{f"narrow-link.{end}": f"{NARROW_LINK} {ONE_LINK}" for end in ("json", "csv", "prom")},
    "hgx-h100-wrong-data.txt": f"{HGX} --only peer --fault peer-flip:from=3,to=4",
    "h100-vm-burn-in.txt": f"--simulate h100-vm {BURN_IN} --fault overheats:gpu=0,after=20",
    "bandwidth.txt": f"bandwidth {HGX} --sizes 1M:16M",
    "topo.txt": "topo --simulate a100-pcie-bridged",
    "hello-kernel.txt": "hello --simulate h100-vm",
    "hello-vecadd.txt": "hello vecadd --simulate h100-vm",
    "hello-pes.txt": f"hello pes {PAIR}",
    "explain-nvbandwidth.txt": f"explain {IMPORTS}/nvbandwidth.txt {IMPORTS}/smi-topo.txt",
    "explain-log.txt": f"explain {IMPORTS}/errors.log",
    "explain-log.json": f"explain {IMPORTS}/errors.log",
    "explain-expected.txt": "explain --gpu a100",
    "explain-saved-cluster.txt": "explain tests/data/reports/schema-1-cluster.json",
    "compare.txt": "compare {nodes}",
    "compare.html": "compare {nodes}",
}

# What differs from run to run, from build to build, or with the layout of the source; and the
# stylesheet, which test_html.py tries in a browser.
UNSTEADY = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "DATE"),
    (r'("seconds": |gpuvet_run_\w+_seconds\{.*\} )[\d.e+-]+', r"\1TIME"),
    (r"  \([\d.]+ s\)$", ""),
    (r"(?s)<style>.*</style>", "STYLESHEET"),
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


SLOW = {"hgx-h100.out", "h100-vm-burn-in.txt", "bandwidth.txt"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.once] if name in SLOW else []) for name in CASES]
)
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
