"""The implementations that are compared: how each builds a program and how it launches one."""
import os
import re
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent.parent / "programs"

OURS = "quietus"
FLOOR = "floor"
UCX_FLOOR = "ucx"
BASELINE = "baseline"
# Their ratios to Quietus are taken round by round.
PAIRED = (UCX_FLOOR, BASELINE)
PEERS = ("openmpi", "openmpi5")
BUILDS = ("threads", "context", "static")
VARIANTS = (*BUILDS, "timeline")
CHECKED = "checked"
NAMES = (OURS, *PEERS, FLOOR, *PAIRED, *VARIANTS, CHECKED)

LOOPBACK = {"UCX_NET_DEVICES": "lo"}
TCP = {"UCX_TLS": "tcp,self"}
OPEN_MPI = {
    "OMPI_MCA_memory": "^patcher",  # 4.1.4 otherwise crashes in finalize
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
OPEN_MPI_TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}  # or its collectives stay in shared memory


class BuildError(Exception):
    pass


@dataclass(frozen=True)
class Contender:
    name: str
    label: str
    compiler: tuple[str, ...]
    launcher: tuple[str, ...]  # empty for the floor, which forks
    environment: dict[str, str] = field(default_factory=dict)
    tcp_environment: dict[str, str] = field(default_factory=dict)
    oversubscribe_flags: tuple[str, ...] = ()
    heap_setting: str = ""
    libraries: tuple[str, ...] = ()

    def build(self, program: str, work: Path) -> Path:
        executable = work / self.name / f"{program}.out"
        executable.parent.mkdir(parents=True, exist_ok=True)
        command = [*self.compiler, str(PROGRAMS / f"{program}.c"), "-o", str(executable), "-pthread", "-lm",
                   *self.libraries]
        # conda-forge's wrapper otherwise looks for conda-forge's compiler.
        built = subprocess.run(command, env=os.environ | {"OSHMEM_CC": "gcc"}, capture_output=True, text=True)
        if built.returncode != 0:
            raise BuildError(built.stderr)
        return executable

    def launch_command(self, executable: Path, pes: int) -> list[str]:
        if not self.launcher:
            return [str(executable)]
        flags = self.oversubscribe_flags if pes > cores() else ()
        return [*self.launcher, *flags, "-n", str(pes), str(executable)]

    def launch_environment(self, tcp: bool, heap_mib: int) -> dict[str, str]:
        settings = LOOPBACK | self.environment
        if tcp:
            settings |= TCP | self.tcp_environment
        if heap_mib and self.heap_setting:
            settings[self.heap_setting] = f"{heap_mib}M"
        return settings


def cores() -> int:
    """Counts cores and not hardware threads, as the launchers do."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cpus = os.sched_getaffinity(0)
    try:
        return len({Path(topology.format(cpu)).read_text() for cpu in cpus})
    except OSError:
        return len(cpus)


def quietus_builds(prefix: Path) -> list[Contender]:
    plain = Contender(OURS, "Quietus", (str(prefix / "bin/oshcc"), "-O2"), (str(prefix / "bin/oshrun"),),
                      tcp_environment={"SHMEM_DIRECT": "off"})

    def variant(name: str, label: str, *flags: str) -> Contender:
        return replace(plain, name=name, label=label, compiler=(*plain.compiler, *flags))

    return [plain,
            variant("threads", "Threads", "-include", str(PROGRAMS / "with_threads.h")),
            variant("context", "Context", "-include", str(PROGRAMS / "with_context.h")),
            variant("static", "Static", "-static"),
            variant(CHECKED, "Checked", "-fsanitize=shmem"),
            replace(plain, name="timeline", label="Timeline", environment={"SHMEM_TIMELINE": os.devnull})]


def open_mpi(name: str, prefix: Path) -> Contender | None:
    # Quietus has an oshcc and an oshrun too, but no oshmem_info.
    if not all((prefix / "bin" / tool).exists() for tool in ("oshmem_info", "oshcc", "oshrun")):
        return None
    banner = subprocess.run([prefix / "bin/oshmem_info", "--version"], capture_output=True, text=True).stdout
    version = re.search(r"\d+\.\d+\.\d+", banner)
    return Contender(name, f"Open MPI {version[0]}" if version else name, (str(prefix / "bin/oshcc"), "-O2"),
                     (str(prefix / "bin/oshrun"),), OPEN_MPI, OPEN_MPI_TCP,
                     oversubscribe_flags=("--oversubscribe", "--bind-to", "none"),
                     heap_setting="SHMEM_SYMMETRIC_SIZE")


def floor() -> Contender:
    return Contender(FLOOR, "Floor", ("gcc", "-O3", "-march=native", f"-I{PROGRAMS / 'floor'}"), ())


def ucx_floor() -> Contender:
    compiler = ("gcc", "-O3", "-march=native", "-D_GNU_SOURCE", f"-I{PROGRAMS / 'ucx_floor'}")
    return Contender(UCX_FLOOR, "Bare UCX", compiler, (), libraries=("-lucp", "-lucs"))


def baseline(prefix: Path) -> Contender:
    return replace(quietus_builds(prefix)[0], name=BASELINE, label="Baseline")
