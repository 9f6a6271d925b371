"""Gives the wheel its extras: NVIDIA's wheels for the CUDA that gpuvet is built with."""

import subprocess
from collections.abc import Mapping
from pathlib import Path


def dynamic_metadata(
    settings: Mapping[str, object], project: Mapping[str, object]
) -> dict[str, dict[str, list[str]]]:
    script = Path(__file__).with_name("choose-cuda")
    choice = subprocess.run([script], stdout=subprocess.PIPE, text=True, check=True).stdout
    cuda = int(choice.split()[0])
    extras = {
        # The version that gpuvet-pe is built against. Later ones load too, but are far larger.
        # There is none for CUDA 11, and such a build has no gpuvet-pe to load it.
        "nvshmem": [f"nvidia-nvshmem-cu{max(cuda, 12)}==3.4.5"],
        # No version is named, so that the one that PyTorch pins stays, and is the one checked.
        "nccl": [f"nvidia-nccl-cu{cuda}"],
    }
    return {"optional-dependencies": extras}


def dynamic_wheel(settings: Mapping[str, object]) -> dict[str, bool]:
    """A source distribution cannot know it."""
    return {"optional-dependencies": True}
