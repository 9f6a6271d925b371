"""explain, on what the real iblinkinfo and ibqueryerrors print of a fabric in ibsim."""

import os
import subprocess

import pytest
from programs import UNPACKED, report_of, run, unpacked

HOSTS = {"gpu01": "", "gpu02": " w=1", "gpu03": "", "gpu04": ""}


def topology():
    """gpu02's cable has trained with one lane."""
    switch = 'Switch 8 "leaf-1"\n'
    adapters = ""
    for port, (host, width) in enumerate(HOSTS.items(), start=1):
        switch += f'[{port}] "{host} mlx5_0"[1]{width}\n'
        adapters += f'\nHca 1 "{host} mlx5_0"\n[1] "leaf-1"[{port}]{width}\n'
    return switch + adapters


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    """A folder with the tools' output, before and after a subnet manager has run."""
    folder = tmp_path_factory.mktemp("fabric")
    (folder / "net").write_text(topology())
    libraries = UNPACKED / f"usr/lib/{os.uname().machine}-linux-gnu"
    preload = unpacked("fabric", libraries.relative_to(UNPACKED) / "umad2sim/libumad2sim.so")
    variables = os.environ | {
        "IBSIM_SOCKNAME": f"gpuvet-test-{os.getpid()}",
        "LD_LIBRARY_PATH": str(libraries),
        "OSM_TMP_DIR": str(folder),
        "OSM_CACHE_DIR": str(folder),
    }

    def tool(output, name, *options):
        command = (unpacked("fabric", f"usr/sbin/{name}"), *options)
        finished = run(*command, cwd=folder, env=variables | {"LD_PRELOAD": str(preload)})
        (folder / output).write_text(finished.stdout)

    command = ["stdbuf", "-o0", unpacked("fabric", "usr/bin/ibsim"), "-s", folder / "net"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=variables, **pipes) as simulator:
        try:
            print(
                'PerformanceSet "leaf-1"[3] PortCounters.SymbolErrorCounter=5000',
                file=simulator.stdin,
                flush=True,
            )
            next(line for line in simulator.stdout if "has been set" in line)
            tool("unmanaged.txt", "iblinkinfo")
            tool("opensm.txt", "opensm", "--once", "-f", folder / "opensm.log")
            tool("links.txt", "iblinkinfo")
            tool("lines.txt", "iblinkinfo", "--line")
            tool("switches.txt", "iblinkinfo", "--switches-only")
            tool("errors.txt", "ibqueryerrors", "--skip-sl")
            tool("errors-with-links.txt", "ibqueryerrors", "--skip-sl", "--report-port")
        finally:
            simulator.kill()
    return folder


def findings(*files):
    report = report_of("explain", *files)
    return [each for each in report["findings"] if each["severity"] != "info"]


@pytest.mark.parametrize("name", ["links.txt", "lines.txt", "switches.txt"])
def test_the_narrow_cable_is_named_by_both_its_ends(sweeps, name):
    (finding,) = findings(sweeps / name)
    assert (finding["code"], finding["severity"]) == ("nic-slow", "fail")
    assert (finding["hosts"], finding["nics"]) == (["gpu02"], ["mlx5_0"])
    assert 'port 2 of "leaf-1"' in finding["evidence"]


@pytest.mark.parametrize("names", [["errors-with-links.txt"], ["errors.txt", "links.txt"]])
def test_a_switch_ports_errors_lead_to_the_host_on_its_cable(sweeps, names):
    found = findings(*(sweeps / name for name in names))
    assert [each["hosts"] for each in found if each["code"] == "nic-errors"] == [["gpu03"]]


def test_a_fabric_without_a_subnet_manager_says_so(sweeps):
    assert {each["cause"] for each in findings(sweeps / "unmanaged.txt")} == {
        "The link is up, and no subnet manager has set the port up."
    }
