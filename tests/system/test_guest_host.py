"""The `host` check, and the reading of AER, on a real kernel in which things really go wrong."""

import json
import struct

import pytest
from programs import report_of

pytestmark = pytest.mark.guest


@pytest.fixture
def host(guest):
    guest.run("/run/busybox dmesg -c >/dev/null", check=True)
    return guest


def check(guest, before="", options="--only host"):
    """`before` runs in a mount namespace that ends with gpuvet."""
    (guest.folder / "case").write_text(f"set -e\n{before}\nexec gpuvet check {options} --json")
    finished = guest.run("unshare -m sh case")
    assert finished.stdout, finished.stderr
    return json.loads(finished.stdout)


def alarms(report):
    return [
        (each["code"], each["evidence"])
        for each in report["findings"]
        if each["severity"] != "info"
    ]


def explained_log(guest):
    guest.run("/run/busybox dmesg >kernel.log", check=True)
    return report_of("explain", guest.folder / "kernel.log")


def test_a_healthy_host_passes_and_the_control_group_counts(host):
    report = check(
        host,
        """mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup
        echo +cpu +memory >cgroup.subtree_control; mkdir -p outer/inner
        echo 900000 1000000 >outer/cpu.max; echo 600M >outer/memory.max
        echo $$ >outer/inner/cgroup.procs; cd /run; ulimit -n 5000; ulimit -S -l 64""",
    )
    assert (report["verdict"], alarms(report)) == ("pass", [])
    resources = report["machine"]["resources"]
    assert (resources["cpus"], resources["memory"], resources["open_files"]) == (
        0.9,
        600 << 20,
        5000,
    )
    assert resources["all_memory"] > 900 << 20
    assert resources["locked_memory"] == 64 << 10


def test_a_process_that_the_kernel_killed_for_memory_warns(host):
    killed = host.run(
        """unshare -m sh -c 'mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup
        echo +memory >cgroup.subtree_control; mkdir small; echo 8M >small/memory.max
        echo $$ >small/cgroup.procs
        exec /run/busybox dd if=/dev/zero of=/dev/null bs=64M count=1'"""
    )
    assert killed.returncode == 137
    ((code, evidence),) = alarms(check(host))
    assert code == "host-memory" and "Memory cgroup out of memory: Killed process" in evidence
    assert [code for code, _ in alarms(explained_log(host))] == ["host-memory"]


def test_a_full_disk_and_mounts_that_are_dead_are_each_named(host):
    host.load("fs/fuse/fuse")
    fuse = "mount -i -t fuse -o rootmode=40000,user_id=0,group_id=0"
    report = check(
        host,
        f"""mkdir -p /run/full '/run/no answer' /run/gone
        mount -t tmpfs -o size=1m full /run/full; export TMPDIR=/run/full
        /run/busybox dd if=/dev/zero of=/run/full/file bs=1M count=1
        exec 8<>/dev/fuse 9<>/dev/fuse
        {fuse},fd=8 silent '/run/no answer'; {fuse},fd=9 gone /run/gone; exec 9>&-""",
    )
    assert [evidence for _, evidence in alarms(report)] == [
        'The temporary folder "/run/full" has 0 B free.',
        'The mount "/run/no answer" did not answer within 2 s.',
        'The mount "/run/gone" answers with an error.',
    ]
    assert report["verdict"] == "warn"


def test_a_file_system_that_met_an_error_is_found_and_one_mounted_read_only_is_not(host):
    host.load(
        "drivers/block/loop lib/crc16 crypto/crc32c_generic fs/mbcache fs/jbd2/jbd2 fs/ext4/ext4"
    )
    make = """mkdir -p /run/$0; truncate -s 4M /run/$0.img
        /run/busybox mke2fs -F /run/$0.img >/dev/null
        /run/busybox mount -t ext4 -o loop,errors=remount-ro,$0 /run/$0.img /run/$0"""
    report = check(
        host,
        f"""sh -c '{make}' ro; sh -c '{make}' rw
        echo test >/sys/fs/ext4/loop1/trigger_fs_error; sleep 0.3""",
    )
    found = alarms(report)
    assert {code for code, _ in found} == {"host-storage"}
    assert "Remounting filesystem read-only" in found[0][1]
    assert [evidence for _, evidence in found[1:]] == [
        'The mount "/run/rw" was mounted for writing, and is read-only now.'
    ]


def test_pcie_errors_are_read_from_the_kernels_counters_and_its_log(host):
    host.load("drivers/pci/pcie/aer_inject")
    device = "0000:01:00.0"
    bad_tlp, completion_timeout = 1 << 6, 1 << 14
    for uncorrectable, correctable in [(0, bad_tlp), (0, bad_tlp), (completion_timeout, 0)]:
        error = struct.pack("BBB7I", 1, 0, 0, uncorrectable, correctable, 0, 0, 0, 0, 0)
        (host.folder / "error").write_bytes(error)
        host.run("/run/busybox dd if=error of=/dev/aer_inject; sleep 0.2", check=True)
    # gpuvet reads the counters of GPUs and adapters, so the device is shown as an adapter.
    as_adapter = f"""mount -t tmpfs none /sys/class; mkdir -p /sys/class/infiniband/a/ports/1
        cd /sys/class/infiniband/a; ln -s /sys/bus/pci/devices/{device} device
        echo '4: ACTIVE' >ports/1/state; echo InfiniBand >ports/1/link_layer; cd /run"""
    report = check(host, as_adapter, "--only health,nic")
    assert report["host_states"][0]["aer"][device] == {"correctable": 2, "uncorrectable": 1}
    (finding,) = (
        each
        for each in report["findings"]
        if each["code"] == "pcie-errors" and each["severity"] != "info"
    )
    assert finding["nics"] == ["a"]
    signatures = {each["signature"]: each["address"] for each in explained_log(host)["log_events"]}
    assert signatures["aer-corrected"] == signatures["aer-uncorrectable"] == device
