"""Finds and runs the gpuvet program."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


class Error(RuntimeError):
    """gpuvet could not be run, or refused what it was given.

    A fault of the machine is no Error, but a Report whose verdict is "fail".
    """


def program() -> Path:
    """The program that $GPUVET names, or else the one that was installed with this package."""
    if named := os.environ.get("GPUVET"):
        if not os.path.isfile(named):
            raise Error(f"the variable GPUVET names '{named}', which is not a file")
        return Path(named).absolute()
    packages = Path(__file__).absolute().parent.parent
    # `pip install --target` puts bin/ beside the package. A prefix has it beside lib/pythonX.Y/.
    for prefix in (packages, packages.parent.parent.parent):
        if (prefix / "bin/gpuvet").is_file():
            return prefix / "bin/gpuvet"
    raise Error(
        f"no gpuvet program is installed with the package in '{packages}'; "
        "install gpuvet with pip, or give the program's path in the variable GPUVET"
    )


@dataclass(frozen=True)
class Finished:
    """What one run of the program left."""

    output: bytes
    errors: str
    status: int

    @property
    def complaint(self) -> str:
        """The program's own words on what it refused or could not write."""
        mark = "gpuvet: "
        lines = self.errors.split("\n")
        return "; ".join(line[len(mark) :] for line in lines if line.startswith(mark))

    def failure(self) -> Error:
        if self.complaint:
            return Error(self.complaint)
        end = f"signal {-self.status}" if self.status < 0 else f"exit status {self.status}"
        return Error(f"gpuvet gave no report ({end}) {self.errors}".strip())


def run(
    words: Sequence[str], given: bytes = b"", environment: Mapping[str, str] | None = None
) -> Finished:
    """Runs the program with `given` as its standard input. It has printed something on return."""
    path = program()
    try:
        process = subprocess.run([path, *words], input=given, capture_output=True, env=environment)
    except (OSError, ValueError) as error:
        raise Error(f"cannot run '{path}': {error}") from None
    finished = Finished(process.stdout, process.stderr.decode(errors="replace"), process.returncode)
    if not finished.output:
        raise finished.failure()
    return finished
