"""What a renter or a buyer of one card is told, on simulated machines."""

import json

import pytest
from programs import gpuvet, report_of

RTX_3090 = {"name": "NVIDIA GeForce RTX 3090", "device_id": "2204", "capability": 86, "sms": 82}
RTX_3090 |= {"clock_mhz": 2100, "l2_mib": 6, "memory_clock_mhz": 9751, "memory_gbps": 840}
LAPTOP = {"name": "NVIDIA GeForce RTX 4090 Laptop GPU", "device_id": "2717", "sms": 76}
LAPTOP |= {"power_w": 115, "memory_mib": 16376, "bus_bits": 256, "memory_gbps": 590}


@pytest.fixture
def card(tmp_path):
    """The options that simulate one RTX 4090, changed by these members of a machine file."""

    def options(*faults, **members):
        machine = {"like": "rtx4090-pair", "count": 1, **members}
        (tmp_path / "card.json").write_text(json.dumps(machine))
        return ["--simulate", tmp_path / "card.json", *(f"--fault={each}" for each in faults)]

    return options


def findings(*arguments):
    report = report_of("check", *arguments)
    return {(each["severity"], each["code"]): each for each in report["findings"]}


def alarms(*arguments):
    return sorted(" ".join(key) for key in findings(*arguments) if key[0] != "info")


@pytest.mark.parametrize(
    ("gpu", "fault", "expected"),
    [
        ({}, "compute-slow:gpu=0,factor=0.85", []),
        ({}, "compute-slow:gpu=0,factor=0.55", ["warn compute-slow"]),
        ({}, "compute-slow:gpu=0,factor=0.35", ["fail compute-slow"]),
        (RTX_3090, "compute-slow:gpu=0,factor=0.6", ["warn compute-slow"]),
        (LAPTOP, "compute-slow:gpu=0,factor=0.55", []),
        ({}, "memory-slow:gpu=0,factor=0.78", ["warn memory-slow"]),
        (RTX_3090, "memory-slow:gpu=0,factor=0.78", ["warn memory-slow"]),
    ],
)
def test_a_lone_card_is_held_to_its_model(card, gpu, fault, expected):
    assert alarms(*card(fault, gpu=gpu), "--only=compute,memory") == expected


def test_a_speed_that_was_not_judged_is_not_called_as_expected(card):
    unknown = card(gpu={"name": "NVIDIA GeForce RTX 9090", "device_id": "7777"})
    summary = report_of("check", *unknown, "--only=compute,memory")["summary"]
    assert summary.endswith("some arithmetic rates not judged")


@pytest.mark.parametrize(
    ("ordered", "gpu", "evidence"),
    [
        ("4090", {}, None),
        ("NVIDIA GeForce RTX 4090 24GB", {}, None),
        ("5090", {}, "Its model is GeForce RTX 4090."),
        ("4090", LAPTOP, "Its model is GeForce RTX 4090 Laptop."),
        ("4090", RTX_3090 | {"name": "NVIDIA GeForce RTX 4090"}, "Its model is GeForce RTX 3090."),
        ("4090 48GB", {}, "It has 24 GB of memory."),
        ("4090", {"sms": 114}, "114 SMs, not 128"),
        ("4090", {"capability": 86}, "compute capability 8.6, not 8.9"),
        ("4090", {"l2_mib": 6}, "6 MB of L2 cache, not 72"),
        ("4090", {"memory_mib": 16376, "device_id": "7777"}, "16 GB of memory, not 24"),
    ],
)
def test_a_card_is_held_to_the_model_that_was_ordered(card, ordered, gpu, evidence):
    found = findings(*card(gpu=gpu), "--only=driver", "--expect-model", ordered)
    if evidence is None:
        assert all(code != "not-as-sold" for _, code in found)
    else:
        assert evidence in found["fail", "not-as-sold"]["evidence"]


def test_a_mistyped_model_is_refused_and_fails_no_card(card):
    finished = gpuvet("check", *card(), "--expect-model", "4009")
    assert finished.returncode == 2
    assert "'4009' is not a model that gpuvet knows" in finished.stderr


@pytest.mark.parametrize(
    ("host", "severity", "fix"),
    [
        ({"cpus": 2}, "warn", "add cores or memory"),
        ({"memory_gib": 8, "kind": "vm"}, "warn", "ask the provider for an instance"),
        ({"memory_gib": 32, "kind": "container"}, "warn", "raise the limits"),
        ({"cpus": 4, "memory_gib": 16}, "info", "add cores or memory"),
    ],
)
def test_a_small_host_is_told_what_fits_its_place(card, host, severity, fix):
    found = findings(*card(host=host), "--only=host")
    assert [key for key in found if key[1].startswith("host")] == [(severity, "host-starved")]
    assert found[severity, "host-starved"]["fix"].startswith(fix)


def test_an_expect_file_replaces_the_floors_of_the_host(card, tmp_path):
    def judged(floors):
        (tmp_path / "expect.json").write_text(json.dumps(floors))
        return alarms(*card(host={"cpus": 2}), "--only=host", "--expect", tmp_path / "expect.json")

    assert judged({"cores_per_gpu": 2, "host_gb_per_gpu": 128, "locked_memory_gb": 64}) == []
    assert judged({"cores_per_gpu": 8, "shm_gb": 32, "open_files": 2_000_000}) == [
        "fail host-limit-low",
        "fail host-shm-small",
        "fail host-starved",
    ]
    assert judged({"cores_per_gpu": 2, "open_files": 1_048_577}) == ["fail host-limit-low"]
    assert judged({"cores_per_gpu": 1, "disk_free_gb": 500}) == ["fail host-storage"]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("disk-full", ["warn host-storage"]),
        ("mount-dead", ["warn host-storage"]),
        ("host-oom", ["warn host-memory"]),
        ("shm-small", []),
    ],
)
def test_a_fault_of_the_host_is_found_at_the_quick_level(card, fault, expected):
    assert alarms(*card(fault), "--level=quick") == expected


def test_a_slow_host_link_blames_a_busy_host_first(card):
    found = findings(*card("host-busy"), "--only=host,host-link")
    assert found["warn", "host-link-slow"]["cause"].startswith("The host's CPUs are busy")
    assert ("info", "host-busy") in found


@pytest.mark.parametrize(("kind", "asks"), [("metal", False), ("container", True), ("vm", True)])
def test_only_a_renter_is_sent_to_the_provider(card, kind, asks):
    broken = card("stuck-bit:gpu=0", host={"kind": kind})
    assert ("provider" in gpuvet("check", *broken, "--only=memory").stdout) == asks


def test_the_first_screen_compares_a_lone_card_with_a_healthy_one(card):
    degraded = card("pcie-width:gpu=0,lanes=4", "power-limit:gpu=0,watts=360")
    screen = " ".join(gpuvet("check", *degraded, "--level=deep", "--duration=3s").stdout.split())
    assert "memory 105%, arithmetic 99%, host link 26%" in screen
    assert "360 W, 80% of its default" in screen
    assert "C, with the fan at 55%" in screen
    assert "host 32 cores, 128 GiB of memory" in screen
