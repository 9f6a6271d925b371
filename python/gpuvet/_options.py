"""Turns keyword arguments into the program's options, which the program then validates."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Literal, TypedDict

from ._program import Error


class CheckOptions(TypedDict, total=False):
    """The options of `gpuvet check`. A time is in seconds, or is text such as "2m"."""

    level: Literal["quick", "standard", "deep"]
    only: str | Sequence[str]
    skip: str | Sequence[str]
    devices: int | str | Sequence[int | str] | None
    expect: str | os.PathLike[str] | None
    expect_gpus: int | None
    expect_model: str | None
    pes: int | None
    ranks: int | None
    duration: float | str | timedelta | None
    time_limit: float | str | timedelta | None
    step_timeout: float | str | timedelta | None
    node_name: str | None
    report_dir: str | os.PathLike[str] | None
    redact: bool
    simulate: str | os.PathLike[str] | None
    faults: str | Sequence[str]
    seed: int | None


class ExplainOptions(TypedDict, total=False):
    """The options of `gpuvet explain`."""

    gpu: str | None
    count: int | None
    nics: str | None
    measured: str | Sequence[str]
    pcie: str | None
    topo: str | None
    error: int | str | None
    expect: str | os.PathLike[str] | None
    redact: bool


TIMES = {"duration", "time_limit", "step_timeout"}


def words_of(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, value in sorted(options.items()):
        option = "--fault" if name == "faults" else "--" + name.replace("_", "-")
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            texts = _texts_of(name, value)
            # An empty choice of GPUs or checks must not turn into all of them.
            if "" in texts or (not texts and name in ("devices", "only")):
                raise Error(f"the value of '{name}' is empty")
            if name == "devices":
                texts = [",".join(texts)]
            # In one word, so that no value is taken for an option.
            words += [f"{option}={text}" for text in texts]
    return words


def _texts_of(name: str, value: object) -> list[str]:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if name in TIMES and isinstance(value, (int, float)):
        return [f"{value * 1000:.0f}ms"]
    if isinstance(value, (str, bytes, os.PathLike)):
        return [os.fsdecode(value)]
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return [str(each) for each in value]
    return [str(value)]
