"""Jobs on UCX's verbs transports, with the settings that a cluster gets by default. "make check-rdma" runs them."""

import contextlib
import re

import pytest

from ending_cases import EXITS, HERE as ENDINGS, fault, is_failure
from harness import PREFIX, ROOT, TESTS, build
from rdma_guest import HERE, Guest

pytestmark = [pytest.mark.rdma, pytest.mark.no_sanitizer]
SLOW = pytest.mark.slow
# A newer UCX wants an IP route for RoCE, which InfiniBand does without. An older one does not know the setting.
WITHOUT_ROUTES = {"UCX_IB_ROCE_REACHABILITY_MODE": "all", "UCX_WARN_UNUSED_ENV_VARS": "n"}
UD_ONLY = {"UCX_TLS": "ud_verbs,self"}
ADAPTIVE = "UCX with native operations, and batches for streams, on "


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with contextlib.closing(Guest(tmp_path_factory.mktemp("guest"))) as booted:
        yield booted


def verbs(*flags):
    return build(HERE / "verbs.c", *flags)


def assert_done(result):
    assert (result.status, result.out, result.err) == (0, "done\n", ""), result


def assert_one_sentence(result, pattern):
    lines = [line for line in result.err.splitlines() if not line.startswith("oshrun:")]
    assert is_failure(result.status) and result.out == "" and 1 <= len(lines) <= 2, result
    assert all(re.match(rf"quietus: PE \d+: .*{pattern}", line) for line in lines), result


@pytest.mark.parametrize("case, pes_each", [
    ("lone_transfers_are_one_sided", 1), ("fences_do_not_block", 1), ("forked_child", 1), ("repeated_broadcast", 2),
    ("memory_is_replaced", 1), ("read_only_sources", 1), pytest.param("read_only_sources", 2, marks=SLOW)])
def test_case(guest, case, pes_each):
    assert_done(guest.run(verbs(), case, pes_each=pes_each))


@pytest.mark.parametrize("flags, keywords, way", [
    ([], {}, ADAPTIVE + ".*rc_verbs/rxe0:1"),
    (["-static"], {}, ADAPTIVE + ".*rc_verbs/rxe0:1"),
    ([], {"env": UD_ONLY}, "UCX with batches, on ud_verbs/rxe0:1"),
    ([], {"on_each_pe": "export UCX_NET_DEVICES=lo; [ $host = 1 ] || UCX_NET_DEVICES=lo,rxe0:1"}, "UCX with batches"),
], ids=["default", "static", "ud", "one-host-without"])
def test_the_way_follows_what_the_devices_do(guest, flags, keywords, way):
    result = guest.run(verbs(*flags), "exchange", **{**keywords, "env": {"SHMEM_DEBUG": 1, **keywords.get("env", {})}})
    assert (result.status, result.out) == (0, "done\n") and "warning" not in result.err, result
    assert len(re.findall(f"; {way}.*; atomics by CPUs", result.err)) == 2, result


def test_oshinfo_names_the_device_and_the_way(guest):
    result = guest.shell(f"{PREFIX}/bin/oshinfo")
    assert result.status == 0 and re.search(r"device +.*rc_verbs/rxe0:1", result.out), result
    assert re.search(r"transfers +UCX with native.*\n +atomics by +CPUs", result.out), result


def counts(guest, *rows, **keywords):
    result = guest.run(build(ROOT / "bench/programs/rdma_counts.c", "-lm"), *rows, **keywords)
    assert (result.status, result.err) == (0, ""), result
    return {row: float(value) for row, value in map(str.split, result.out.splitlines())}


def test_streams_share_packets_and_pinning_is_bounded(guest):
    found = counts(guest, "stream", "pinned", "registrations")
    streams = {row: packets for row, packets in found.items() if row.startswith("stream")}
    assert len(streams) == 7 and all(0 < packets < 150 for packets in streams.values()), found
    assert 256 < found["pinned_mib_with_256"] < 256 + 128, found
    assert 0 < found["registrations_with_256"] - found["registrations_at_start"] < 32, found


def test_atomics_between_neighbours_stay_direct(guest):
    assert counts(guest, "neighbour", pes_each=2)["neighbour_add"] < 10


def with_lock_limit(guest, mebibytes, case):
    return guest.run(verbs(), case, before=f"ulimit -l {int(mebibytes * 1024)}",
                     wrapper=["setpriv", "--bounding-set", "-ipc_lock"])


@pytest.mark.parametrize("mebibytes, case", [(0.0625, "exchange"), (8, "exchange"), (200, "large_block")])
def test_a_low_lock_limit_gets_a_sentence(guest, mebibytes, case):
    assert_one_sentence(with_lock_limit(guest, mebibytes, case), r"`ulimit -l` allows \d+ .iB, and .* needs at least")


def test_contexts_share_workers_under_a_lock_limit(guest):
    assert_done(with_lock_limit(guest, 180, "many_contexts"))


@pytest.mark.parametrize("pes_each, env", [
    (1, {}), *(pytest.param(2, env, marks=SLOW) for env in ({}, UD_ONLY, {"SHMEM_ATOMICS": "ucx"}))])
def test_memory_model(guest, pes_each, env):
    result = guest.run(build(TESTS / "api/model.c"), 1, 5 if pes_each == 1 else 15, pes_each=pes_each, env=env,
                       limit=600)
    assert (result.status, result.err) == (0, ""), result


@SLOW
@pytest.mark.parametrize("case", EXITS, ids=lambda case: case.name)
def test_ending(guest, case):
    result = guest.run(build(ENDINGS / case.source), case.name)
    assert fault(case, result, 2) == "", result


@SLOW
@pytest.mark.parametrize("name", sorted(file.name for file in (ROOT / "examples").glob("*.[cf]")
                                        if "mpi" not in file.name))
def test_example(guest, name):
    result = guest.run(build(ROOT / "examples" / name), limit=900)
    assert (result.status, result.err) == (0, "") and re.search("correct$|^Hello", result.out, re.M), result


@pytest.fixture
def link(guest):
    yield
    restored = guest.shell("ip address add fd00::1/64 dev wire nodad && ip link set wire up && sleep 2")
    assert restored.status == 0, restored


@pytest.mark.parametrize("case, env, wrapper", [
    ("link_is_cut_in_a_transfer", {}, []),
    pytest.param("link_is_cut_before_a_context", {}, [], marks=SLOW),  # only a newer UCX fails there
    ("link_is_cut_in_a_wait", WITHOUT_ROUTES, ["--net"]),
    pytest.param("link_is_cut_in_a_wait", UD_ONLY | WITHOUT_ROUTES, ["--net"], marks=SLOW),
], ids=["transfer", "context", "wait-without-ip", "wait-without-ip-on-ud"])
def test_cut_link(guest, link, case, env, wrapper):
    """A PE in a network namespace of its own has the device, but no IP."""
    assert_one_sentence(guest.run(verbs(), case, env={"SHMEM_PEER_TIMEOUT": 6, **env}, wrapper=wrapper), "lost")


@pytest.mark.parametrize("source, scenario", [
    ("forall.c", "every_iteration_runs_once"), ("calls.c", "drains_keep_rounds_apart"),
    pytest.param("forall.c", "quiet", marks=SLOW), pytest.param("forall.c", "locks", marks=SLOW),
    pytest.param("calls.c", "handlers_call_again", marks=SLOW)])
def test_irregular_extensions(guest, source, scenario):
    result = guest.run(build(TESTS / "irregular" / source, "-lm"), scenario)
    assert (result.status, result.err) == (0, ""), result


@SLOW
@pytest.mark.parametrize("kernel", ["gather", "chase", "count", "search"])
def test_irregular_kernels(guest, kernel):
    result = guest.run(build(ROOT / f"bench/programs/{kernel}.c"), pes_each=4, env={"BENCH_ROUND_MS": 1})
    assert (result.status, len(result.out.splitlines()), result.err) == (0, 4, ""), result


@pytest.fixture
def second_card(guest):
    """It is on the same link, and so reaches the first."""
    added = guest.shell("ip address add fd00::2/64 dev far nodad && ip link set far mtu 9000 && "
                        "rdma link add rxe1 type rxe netdev far && sleep 1")
    assert added.status == 0, added
    yield {"UCX_NET_DEVICES": "rxe0:1,rxe1:1"}
    assert guest.shell("rdma link delete rxe1 && ip address delete fd00::2/64 dev far").status == 0


def assert_oshcheck_passes(guest, way, **keywords):
    env = {"LD_LIBRARY_PATH": PREFIX / "lib", **keywords.pop("env", {})}
    result = guest.run(PREFIX / "bin/oshcheck", "--seconds", 1, env=env, limit=300, **keywords)
    assert (result.status, result.err) == (0, ""), result
    assert re.search(f"rc_verbs/rxe.*\n +transfers +{way}", result.out), result


@SLOW
def test_oshcheck(guest):
    assert_oshcheck_passes(guest, "UCX with native operations", hosts=3)


@SLOW
def test_oshcheck_with_two_cards(guest, second_card):
    assert_oshcheck_passes(guest, "UCX with native gets, and batches for puts", env=second_card)


def assert_puts_are_batched(guest, env):
    result = guest.run(verbs(), "exchange", env={"SHMEM_DEBUG": 1, **env})
    assert (result.status, result.out, result.err.count("and batches for puts")) == (0, "done\n", 2), result


def test_puts_through_two_cards_are_acknowledged_by_the_target(guest, second_card):
    assert_puts_are_batched(guest, second_card)


def test_so_are_those_with_relaxed_ordering(guest):
    assert_puts_are_batched(guest, {"UCX_IB_PCI_RELAXED_ORDERING": "auto"})


@pytest.mark.parametrize("env", [{}, pytest.param({"SHMEM_DIRECT": "heap"}, marks=SLOW)], ids=["shared", "private"])
def test_fork_on_a_kernel_that_does_not_copy_pinned_pages(guest, env):
    """The kernel calls itself 2.6, so UCX hides what it registers from a child."""
    assert_done(guest.run(verbs(), "forked_child", env=env, wrapper=["setarch", "--uname-2.6"]))


def test_a_host_that_is_reached_by_tcp_is_warned_of(guest):
    script = "unset UCX_TLS UCX_NET_DEVICES; [ $host = 0 ] || export UCX_TLS=tcp,self"
    result = guest.run(verbs(), "exchange", on_each_pe=script)
    [line] = result.err.splitlines()
    assert result.status == 0 and "RDMA device, but UCX reaches PE 1 through tcp/" in line, result


def test_globals_that_a_device_has_pinned_stay_where_they_are(guest):
    result = guest.run(build(HERE / "pinned_global.c", "-libverbs"), hosts=1, pes_each=2)
    assert result.status == 0 and "before MPI_Init" in result.err, result
