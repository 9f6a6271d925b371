"""Reads the lessons' pages, and follows their commands."""

import os
import re
import subprocess
from dataclasses import dataclass

from programs import GPUVET, SOURCE

LESSONS = SOURCE / "docs/lessons"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass
class Step:
    command: str
    shown: list[str]  # the lines of output on the page


def blocks(page, language=None):
    found = FENCED.findall(page.read_text())
    return [text for kind, text in found if language in (None, kind)]


def prose(page):
    return FENCED.sub("", page.read_text())


def excerpts(page):
    """Each `cuda` block, with the example that the page last linked to before it."""
    text = page.read_text()
    return [
        (page.parent / re.findall(r"\]\((\S+\.cuh?)\)", text[: block.start()])[-1], block[2])
        for block in FENCED.finditer(text)
        if block[1] == "cuda"
    ]


def steps(page):
    """The commands of its `console` blocks. Its `sh` blocks install things, and are not run."""
    found = []
    for block in blocks(page, "console"):
        for line in re.sub(r" \\\n +", " ", block).splitlines():
            if line.startswith("$ "):
                found.append(Step(line[2:], []))
            elif line.strip() not in ("", "..."):
                found[-1].shown.append(line)
    return found


def follow(commands, folder):
    """Each command's exit status and output, from one shell, as a reader would run them."""
    script = "".join(f"{{ {command}\n}} </dev/null\nprintf '\\0%d\\0' $?\n" for command in commands)
    environment = os.environ | {
        "PATH": f"{GPUVET.parent}:{os.environ['PATH']}",
        "LC_ALL": "C",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    script = re.sub(r"gpuvet(?= .*--simulate)", "env -u CUDA_VISIBLE_DEVICES gpuvet", script)
    output = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=600,
    ).stdout.split("\0")
    return [(int(status), text) for text, status in zip(output[:-1:2], output[1::2], strict=True)]
