"""The built programs on real verbs: SoftRoCE, in a guest with Debian's kernel.

The guest is emulated and slow, so one run of gpuvet-mpi meets several faults, each on its own rail.
"""

import json
import re
from pathlib import Path

import pytest
from programs import UNPACKED, gpuvet_mpi, report_of, run

pytestmark = pytest.mark.guest


@pytest.fixture(scope="module")
def nodes(guest):
    for node in ("n1", "n2", "n3"):
        guest.add_node(node, rails=5)
    guest.add_node("lone", rails=2)
    return guest


def check(guest, command="gpuvet check --only rdma"):
    finished = guest.run(f"{command} --json", node="lone")
    assert finished.stdout, finished.stderr
    report = json.loads(finished.stdout)
    assert finished.returncode == {"fail": 1, "incomplete": 3}.get(report["verdict"], 0)
    return report


def alarms(report):
    return sorted(
        (each["code"], *each.get("hosts", ()), *each.get("nics", ()))
        for each in report["findings"]
        if each["severity"] != "info"
    )


def test_a_host_with_no_driver_proves_its_ports_and_sends_nothing(nodes):
    packets = "cat /sys/class/net/lone_?/statistics/tx_bytes"
    before = sum(map(int, nodes.run(packets).stdout.split()))
    report = check(nodes)
    assert report["verdict"] == "pass"
    rates = [each for each in report["measurements"] if each["metric"] == "rdma"]
    assert all(each["verified"] and each["value"] > 0 for each in rates)
    assert {(each["nics"][0], each["direction"]) for each in rates} == {
        (port, direction) for port in ("lone_0", "lone_1") for direction in ("push", "pull")
    }
    # IPv6 announces itself now and then, in far less than one transfer.
    assert sum(map(int, nodes.run(packets).stdout.split())) - before < 10_000
    assert "rcvd_seq_err" in report["host_states"][0]["nics"][0]["errors"]
    assert len(report["machine"]["nics"][0]["guid"]) == 16


def test_a_buffer_that_is_damaged_after_the_write_fails_its_port(nodes):
    source = Path(__file__).parent / "damaging_verbs/damaging_verbs.cpp"
    library = nodes.folder / "damage.so"
    run("g++", "-shared", "-fPIC", f"-I{UNPACKED}/usr/include", source, "-o", library, check=True)
    report = check(nodes, "DAMAGED_ADAPTER=lone_1 LD_PRELOAD=./damage.so gpuvet --only rdma")
    assert alarms(report) == [("rdma-data-corrupt", "lone_1")]
    assert [each["bad_words"] for each in report["defects"]] == [1]


@pytest.mark.parametrize(
    ("obstacle", "cure"),
    [
        ("ulimit -l 64; setpriv --bounding-set -ipc_lock", "ulimit -l unlimited"),
        ("mount -t tmpfs empty /dev/infiniband;", "/dev/infiniband"),
        ("NCCL_IB_GID_INDEX=9", "NCCL_IB_GID_INDEX"),
    ],
    ids=["locked-memory", "device-node", "gid"],
)
def test_what_cannot_be_set_up_is_skipped_with_its_cure(nodes, obstacle, cure):
    report = check(nodes, f"{obstacle} gpuvet check --only rdma")
    assert (report["verdict"], alarms(report)) == ("incomplete", [])
    assert cure in next(each["reason"] for each in report["skipped"] if each["check"] == "rdma")


def test_a_port_that_flaps_warns_and_one_that_stays_down_is_found(nodes):
    flap = "ip link set sw_lone_1 down; until grep -q DOWN $state; do sleep 0.1; done"
    back = "ip link set sw_lone_1 up; until grep -q ACTIVE $state; do sleep 0.1; done"
    state = "state=/sys/class/infiniband/lone_1/ports/1/state"
    nodes.run("\n".join([state, *[flap, back] * 3]), check=True)
    report = check(nodes)
    assert alarms(report) == [("nic-errors", "lone_1")]
    assert "went down 3 times" in report["findings"][0]["evidence"]
    nodes.run(f"{state}; {flap}", check=True)
    assert alarms(check(nodes)) == [("nic-down", "lone_1")]


def test_between_nodes_each_bad_cable_is_named_and_no_sound_one(nodes):
    gpuvet_mpi()
    nodes.run(
        """tc qdisc add dev sw_n1_1 root netem rate 8mbit
        tc qdisc add dev sw_n2_2 root netem loss 15%
        tc qdisc add dev sw_n3_3 root netem loss 100%
        ip link set sw_n1_4 mtu 1500""",
        check=True,
    )
    command = "gpuvet-mpi --only rdma --across --step-timeout 30s --json"
    finished = nodes.mpirun(["n1", "n2", "n3"], command)
    assert finished.stdout, finished.stderr
    report = json.loads(finished.stdout)
    tests = report["fleet"]["rail_tests"]
    assert {each["status"] for each in tests if each["rail"] == 0} == {"pass"}
    # Ports with the same fault share a finding, which then names them in its evidence.
    findings = [each for each in report["findings"] if each["severity"] != "info"]
    evidence = " ".join(each["evidence"] for each in findings)
    blamed = {port for each in findings for port in each.get("nics", ())}
    blamed |= set(re.findall(r"\bn\d, (n\d_\d)", evidence))
    assert blamed == {"n1_1", "n2_2", "n3_3", "n1_4"}, evidence
    assert {"n1", "n3"} <= set(report["fleet"]["bad_nodes"])

    def through(port):
        return [test for test in tests if port in (end["name"] for end in test["ports"])]

    def errors(port):
        return [test["seen"]["failures"][0]["message"] for test in through(port)]

    assert any(end.get("errors") for test in through("n2_2") for end in test["ports"])
    assert all("found no way to the other end" in each for each in errors("n3_3"))
    # On a busy guest, gpuvet's deadline can come before the adapter has used up its retries.
    assert all(re.search("status 12|no work completion within", each) for each in errors("n1_4"))


def test_explain_reads_what_perftest_really_prints(nodes):
    def explained(tool, options):
        server = f"{tool} -d n1_0 -x 0 -F {options} >server.txt 2>&1 &"
        listening = "until grep -q :4853 /proc/net/tcp /proc/net/tcp6; do sleep 0.1; done"
        client = f"{tool} -d n2_0 -x 0 -F {options} 127.0.0.1 >client.txt 2>&1; wait"
        nodes.run("\n".join([server, listening, client]))
        return report_of("explain", nodes.folder / "client.txt")

    latency = explained("ib_write_lat", "-n 5")["measurements"]
    assert [(each["metric"], each["nics"]) for each in latency] == [("rdma-latency", ["n2_0"])]
    nodes.run("ib_write_bw -d nothing >client.txt 2>&1")
    report = report_of("explain", nodes.folder / "client.txt")
    assert [each["signature"] for each in report["log_events"]] == ["perftest-no-device"]
