#!/usr/bin/python3
"""Counts the rounds of small collectives, an allocation and a lock, beside Open MPI: their time between network
namespaces with a delay on their links, over that delay. It needs Hydra, vde-switch and vde-wirefilter."""
import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from driver import contenders, tables
from driver.launch import launch

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/hosts"))
from cluster import REMOTE_SHELL, Cluster, Unavailable  # noqa: E402

NOISE = 0.5  # rounds


def launcher(contender: contenders.Contender, cluster: Cluster) -> list[str]:
    hosts = ",".join(cluster.names)
    if contender.name == contenders.OURS:
        return ["mpiexec.hydra", "-hosts", hosts]
    return [*contender.launcher, "--host", hosts, "--bind-to", "none", "--mca", "plm_rsh_agent", str(REMOTE_SHELL),
            "--mca", "plm_rsh_no_tree_spawn", "1", "--mca", "mpi_yield_when_idle", "1"]


def count_rounds(contender: contenders.Contender, cluster: Cluster, work: Path, delay_ms: float) -> dict[str, float]:
    settings = contender.launch_environment(tcp=contender.name != contenders.OURS, heap_mib=0) | cluster.environment()
    settings |= {"OMPI_MCA_btl_tcp_if_include": "eth0", "OMPI_MCA_oob_tcp_if_include": "192.0.2.0/24"}
    command = [*cluster.on_front_end(), *launcher(contender, cluster), "-n", str(len(cluster.names)),
               str(contender.build("rounds", work))]
    outcome = launch(command, settings, patience=120)
    if outcome.failure:
        print(f"bench: {contender.label}: {outcome.failure}\n{outcome.errors}", file=sys.stderr)
    return {row: nanoseconds / 1e6 / delay_ms for row, nanoseconds in outcome.figures.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quietus", type=Path, default=Path("stage"), metavar="PREFIX")
    parser.add_argument("--openmpi", type=Path, default=Path("/usr"), metavar="PREFIX")
    parser.add_argument("--hosts", type=int, default=8, choices=range(2, 9))
    parser.add_argument("--delay-ms", type=float, default=50, help="one way, from host to host")
    options = parser.parse_args()
    ours = contenders.quietus_builds(options.quietus.absolute())[0]
    peer = contenders.open_mpi(contenders.PEERS[0], options.openmpi.absolute())
    if peer is None:
        print(f"bench: no Open MPI with OpenSHMEM in {options.openmpi}", file=sys.stderr)
        return 2
    try:
        with tempfile.TemporaryDirectory() as work, contextlib.closing(Cluster(options.hosts)) as cluster:
            for name in cluster.names:
                cluster.delay_link(name, options.delay_ms / 2, Path(work))
            own, theirs = (count_rounds(each, cluster, Path(work), options.delay_ms) for each in (ours, peer))
    except Unavailable as reason:
        print(f"bench: cannot make delayed links here: {reason}", file=sys.stderr)
        return 1
    grid = [[row, f"{rounds:.1f}", f"{theirs[row]:.1f}", "met" if rounds <= theirs[row] + NOISE else "MISSED"]
            for row, rounds in own.items() if row in theirs]
    print(tables.as_text([["Rounds", ours.label, peer.label, "No more than the peer"], *grid]))
    return 0 if own else 1


if __name__ == "__main__":
    sys.exit(main())
