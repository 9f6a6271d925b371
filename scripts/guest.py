"""A qemu guest with Debian's kernel, for tests that need a kernel of their own.

It has no network device and needs neither root nor KVM. It sees this machine's files read-only, so
it runs the same programs and libraries as the host.

    with Guest() as guest:
        guest.add_node("gpu1", rails=2)
        print(guest.run("gpuvet check --only rdma", node="gpu1").stdout)
"""

import os
import platform
import select
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
UNPACKED = SOURCE / ".deps/root"

# The modules that reach the host's files, each after those that it needs. The rest are loaded from
# those files.
BOOT_MODULES = """
    drivers/virtio/virtio_ring drivers/virtio/virtio drivers/virtio/virtio_pci_modern_dev
    drivers/virtio/virtio_pci_legacy_dev drivers/virtio/virtio_pci fs/netfs/netfs fs/fscache/fscache
    net/9p/9pnet net/9p/9pnet_virtio fs/9p/9p
"""
RDMA_MODULES = """
    crypto/crc32_generic net/ipv4/udp_tunnel net/ipv6/ip6_udp_tunnel drivers/infiniband/core/ib_core
    drivers/infiniband/core/ib_uverbs drivers/infiniband/sw/rxe/rdma_rxe drivers/net/veth
    net/llc/llc net/802/stp net/bridge/bridge net/sched/sch_netem
"""

# The host sends a line when a command is ready in the shared folder, and gets its exit status.
INIT = """#!/busybox sh
for module in /*.ko; do /busybox insmod $module; done
mount() { /busybox mkdir -p $3; /busybox mount -t "$@"; }
mount 9p host /host -o trans=virtio,ro,cache=loose,msize=512000
/busybox hostname guest
mount proc proc /host/proc
mount sysfs sysfs /host/sys
mount devtmpfs dev /host/dev
mount tmpfs shm /host/dev/shm
mount tmpfs run /host/run
mount 9p shared /host/run/shared -o trans=virtio,msize=512000
/busybox cp /busybox /host/run/busybox
/busybox ln -s /proc/self/fd /host/dev/fd
cd /host; /busybox mount --move . /
exec /busybox chroot . /run/busybox sh -c '
  exec </dev/ttyS1 >/dev/ttyS1; /run/busybox stty -echo; cd /run/shared; echo 0
  while read -r _; do /bin/sh command </dev/null >stdout 2>stderr; echo $?; done'
"""

# Runs a command as if on that node: under its name, and with only its adapters in sysfs.
ON_NODE = """node=$1; shift
exec unshare -um sh -c 'hostname $0
  mount -t tmpfs adapters /sys/class/infiniband
  ln -s /sys/devices/virtual/infiniband/${0}_* /sys/class/infiniband
  exec "$@"' $node "$@"
"""


class UnavailableError(Exception):
    """This machine cannot run the guest."""


def installed(pattern: str) -> Path:
    """The last file that matches, in .deps/ or else in the system."""
    for root in (UNPACKED, Path("/")):
        if found := sorted(root.glob(pattern)):
            return found[-1]
    raise UnavailableError(f"/{pattern} is missing")


def make_initrd(folder: Path, modules: Path) -> Path:
    tree = folder / "initrd"
    tree.mkdir()
    shutil.copy(installed("bin/busybox"), tree)
    for order, name in enumerate(BOOT_MODULES.split()):
        shutil.copy(modules / f"{name}.ko", tree / f"{order:02}.ko")
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    pack = "./busybox find . | ./busybox cpio -o -H newc >../initrd.cpio"
    subprocess.run(pack, shell=True, cwd=tree, check=True, capture_output=True)
    return folder / "initrd.cpio"


class Guest:
    """`folder` is the working folder of its commands, and the only one that both sides write to."""

    def __init__(self, programs: Path = SOURCE / "build/bin") -> None:
        if platform.machine() != "x86_64":
            raise UnavailableError("the guest runs the host's programs, and is x86-64")
        install = [str(SOURCE / "scripts/install"), "guest"]
        done = subprocess.run(install, env=os.environ | {"LOCAL": "1"}, capture_output=True)
        if done.returncode != 0:
            raise UnavailableError(done.stderr.decode(errors="replace").strip()[-200:])
        kernel = installed("boot/vmlinuz-*-amd64")
        self._modules = installed(f"lib/modules/{kernel.name.removeprefix('vmlinuz-')}/kernel")
        libraries = ["lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu"]
        libraries.append(libraries[-1] + "/libibverbs")
        folders = [root / part for root in (UNPACKED, Path("/")) for part in ("usr/bin", "sbin")]
        self._environment = {
            "PATH": ":".join(map(str, [programs, *folders, UNPACKED / "bin", "/bin"])),
            "LD_LIBRARY_PATH": ":".join(str(UNPACKED / each) for each in libraries),
            "RDMAV_DRIVERS": "rxe",
            "HOME": "/run",
            "TMPDIR": "/run",
        }
        self._scratch = Path(tempfile.mkdtemp(prefix="gpuvet-guest-"))
        self.folder = self._scratch / "shared"
        self.folder.mkdir()
        (self.folder / "on-node").write_text(ON_NODE)
        self._has_rdma = False
        self._qemu = self._boot(kernel)

    def _boot(self, kernel: Path) -> subprocess.Popen[bytes]:
        share = "local,security_model=none,multidevs=remap"
        command: list[str | Path] = [installed("usr/bin/qemu-system-x86_64")]
        command += ["-accel", "tcg", "-machine", "q35", "-m", "1024", "-nic", "none"]
        command += ["-nodefaults", "-display", "none", "-no-reboot"]
        command += ["-L", installed("usr/share/qemu"), "-L", installed("usr/share/seabios")]
        command += ["-kernel", kernel, "-initrd", make_initrd(self._scratch, self._modules)]
        options = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests pcie_ports=native"
        command += ["-append", options]
        # A PCIe device with AER below a root port, into which tests can inject errors.
        command += ["-device", "pcie-root-port,id=bridge,chassis=1,addr=0x10,hotplug=off"]
        command += ["-device", "virtio-rng-pci,bus=bridge,aer=on"]
        command += ["-serial", f"file:{self._scratch}/console", "-serial", "stdio"]
        command += ["-virtfs", f"{share},path=/,mount_tag=host,readonly=on"]
        command += ["-virtfs", f"{share},path={self.folder},mount_tag=shared"]
        environment = os.environ | {"LD_LIBRARY_PATH": self._environment["LD_LIBRARY_PATH"]}
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, bufsize=0
        )

    def __enter__(self) -> "Guest":
        try:
            self._next_status(timeout=300)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._qemu.kill()
        self._qemu.communicate()
        shutil.rmtree(self._scratch)

    def _next_status(self, timeout: float) -> int:
        output = self._qemu.stdout
        assert output is not None
        line = output.readline() if select.select([output], [], [], timeout)[0] else b""
        if not line:
            console = (self._scratch / "console").read_text(errors="replace")
            raise RuntimeError(f"the guest does not answer; its console ends:\n{console[-2000:]}")
        return int(line)

    def run(
        self, script: str, node: str | None = None, check: bool = False
    ) -> subprocess.CompletedProcess[str]:
        """Runs a shell script as root, on `node` if one is named."""
        if node is not None:
            script = f"sh on-node {node} sh -c {shlex.quote(script)}"
        exports = "".join(f"export {k}={shlex.quote(v)}\n" for k, v in self._environment.items())
        (self.folder / "command").write_text(f"{exports}{'set -e' if check else ''}\n{script}\n")
        assert self._qemu.stdin is not None
        self._qemu.stdin.write(b"\n")
        status = self._next_status(timeout=600)
        out, errors = ((self.folder / x).read_text(errors="replace") for x in ("stdout", "stderr"))
        if check and status != 0:
            raise RuntimeError(f"`{script}` ended with status {status}: {errors}")
        return subprocess.CompletedProcess(script, status, out, errors)

    def mpirun(self, nodes: list[str], command: str) -> subprocess.CompletedProcess[str]:
        """Runs a rank on each of the nodes. The ranks talk to each other through shared memory."""
        local = "--mca plm isolated --mca btl self,vader --mca pml ob1"
        local += " --mca odls_base_sigkill_timeout 0"
        ranks = " : ".join(f"-n 1 sh on-node {node} {command}" for node in nodes)
        return self.run(f"mpirun --allow-run-as-root --oversubscribe --quiet {local} {ranks}")

    def load(self, modules: str) -> None:
        """Loads modules, named by their paths in the kernel's source, in that order."""
        paths = (shlex.quote(f"{self._modules}/{name}.ko") for name in modules.split())
        self.run("\n".join(f"/run/busybox insmod {path}" for path in paths), check=True)

    def add_node(self, node: str, rails: int) -> None:
        """Gives a node the SoftRoCE adapters NODE_0, NODE_1 and so on. Each has a network interface
        of the same name, whose cable ends at the port sw_NODE_0 of the one switch."""
        if not self._has_rdma:
            self.load(RDMA_MODULES)
            self.run(
                """echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
                ip link set lo up; ip link add switch up mtu 4200 type bridge""",
                check=True,
            )
            self._has_rdma = True
        self.run(
            f"""for rail in $(seq 0 {rails - 1}); do
              port={node}_$rail
              ip link add $port mtu 4200 type veth peer sw_$port mtu 4200
              echo 1 >/proc/sys/net/ipv6/conf/sw_$port/disable_ipv6
              ip link set sw_$port master switch up; ip link set $port up
              rdma link add $port type rxe netdev $port
            done""",
            check=True,
        )
