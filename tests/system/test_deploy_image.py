"""deploy/Containerfile, built by Buildah from this build. No registry is asked: the base is this
system's C and C++ libraries, and the stage that fetches NVIDIA's wheels is replaced by a folder."""

import json
import os
import re
import shutil
import tarfile

import pytest
from installed import HAS_PE, NVSHMEM, moved_prefix, succeed
from programs import BUILD, GPUVET, SOURCE, run, unpacked

pytestmark = pytest.mark.once

CONTAINERFILE = SOURCE / "deploy/Containerfile"
# What a container runtime would mount, in a namespace that ends with the command.
ENTER = 'mkdir -p "$0/proc"; mount -t proc proc "$0/proc"; exec "$@"'


def test_it_fetches_the_nvshmem_that_the_packages_are_built_against():
    [pin] = re.findall(r"^nvshmem12 +(\S+)", (SOURCE / "scripts/wheels.txt").read_text(), re.M)
    assert f" {pin} " in CONTAINERFILE.read_text()


def test_the_image_runs_a_check_as_nobody(tmp_path):
    if os.geteuid() != 0 or run("unshare", "--mount", "true").returncode != 0:
        pytest.skip("Buildah needs root and a mount namespace here")
    store = (f"--root={tmp_path}/images", f"--runroot={tmp_path}/run", "--storage-driver=vfs")
    buildah = (unpacked("image", "usr/bin/buildah"), *store)
    (tmp_path / "policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    offline = (f"--signature-policy={tmp_path}/policy.json", "--pull-never")

    base = tmp_path / "base"
    for library in re.findall(r"(/\S+) \(", succeed("ldd", GPUVET, BUILD / "lib/libgpuvet.so")):
        (base / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, base / library[1:])
    (base / "Containerfile").write_text("FROM scratch\nCOPY . /\n")
    succeed(*buildah, "build", *offline, "--tag=base", base)

    libraries = tmp_path / "wheels/wheels/nvidia/nvshmem/lib"
    libraries.mkdir(parents=True)
    for library in NVSHMEM.glob("libnvshmem_host.so*"):
        shutil.copy(library, libraries)
    dist = tmp_path / "dist"
    dist.mkdir()
    with tarfile.open(dist / "gpuvet-1.0-linux-any.tar.gz", "w:gz", compresslevel=1) as tarball:
        tarball.add(moved_prefix(), "gpuvet-1.0-linux-any")
    stand_ins = ("--build-arg=BASE=localhost/base", f"--build-context=wheels={tmp_path}/wheels")
    succeed(*buildah, "build", *offline, *stand_ins, "--tag=gpuvet", "-f", CONTAINERFILE, dist)

    settings = json.loads(succeed(*buildah, "inspect", "--type=image", "gpuvet"))["OCIv1"]["config"]
    assert settings["User"] == "65534:65534"
    container = succeed(*buildah, "from", *offline, "localhost/gpuvet").strip()
    root = succeed(*buildah, "mount", container).strip()
    enter = ("unshare", "--mount", "sh", "-ec", ENTER, root, shutil.which("chroot"))
    inside = (*enter, f"--userspec={settings['User']}", root, *settings["Entrypoint"])
    variables = dict(each.split("=", 1) for each in settings["Env"])
    assert succeed(*inside, "--simulate", "h100-vm", "--quiet", env=variables).startswith("PASS: ")
    found = succeed(*inside, "--version", env=variables)
    assert not HAS_PE or "in /opt/gpuvet/nvidia/nvshmem/lib" in found
