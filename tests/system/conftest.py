"""The shared guest, and a report of each test in GoogleTest's form for scripts/run-tests."""

import pytest
from guest import Guest, UnavailableError
from programs import BUILD, SANITIZED, real_gpu_count

results = []


@pytest.fixture(scope="session")
def guest():
    try:
        booting = Guest(BUILD / "bin")
    except UnavailableError as reason:
        pytest.skip(str(reason))
    with booting as booted:
        yield booted


def pytest_runtest_setup(item):
    if item.get_closest_marker("once") and SANITIZED:
        pytest.skip("the plain build runs it")
    if item.get_closest_marker("gpu") and real_gpu_count() == 0:
        pytest.skip("there is no GPU")


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        results.append(report)


def pytest_terminal_summary(terminalreporter):
    words = {"passed": "      OK ", "skipped": " SKIPPED ", "failed": " FAILED  "}
    for report in results:
        name = report.nodeid.rpartition("/")[2]
        reason = f": {report.longrepr[2].removeprefix('Skipped: ')}" if report.skipped else ""
        milliseconds = round(report.duration * 1000)
        terminalreporter.write_line(
            f"[ {words[report.outcome]}] {name}{reason} ({milliseconds} ms)"
        )
