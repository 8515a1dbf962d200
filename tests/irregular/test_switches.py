"""Holds every routine to the manual's table of where iterations switch."""

import fcntl
import fnmatch
import functools
import re
import zlib

import pytest

from api_jobs import passes
from api_list import PROTOTYPES
from harness import BUILD_DIR, ROOT, TESTS, build, run

NEVER, MAY, IF_NOTHING, ERROR = "never switches", "may switch", "switches if it finds nothing", "is an error"
TYPE = r"(u?(char|short|int|long|longlong|int\d+)|schar|size|ptrdiff|float|double|longdouble|complex[df])_"

# By the name of the parameter.
ARGUMENTS = {
    "ctx": "SHMEM_CTX_DEFAULT", r"\w*team": "SHMEM_TEAM_WORLD", r"(src_)?pe": "peer", "target_pes": "&peer",
    "dest|addr|ptr|pSync|pWrk": "target", "source|data|counts|cmp_values": "origin", "ivars?": "flags",
    "sig_addr": "&signal_word", "sig_op": "SHMEM_SIGNAL_ADD", "lock": "&lock", "cmp": "comparison",
    "nelems|bytes": "elements", "dst|sst|bsize|nblocks|npes|n|nreduce|size|count|PE_size|stride|xrange|item_bytes": "1",
    "alignment": "8", "handler": "handler", "request": "&request", "body": "idle_iteration", "fn": "do_nothing",
    "name": "(char[SHMEM_MAX_NAME_LEN]){'a'}",
}
SPECIAL = {
    "shmem_ctx_destroy": "shmem_ctx_destroy(own_context)",
    "shmem_team_destroy": "shmem_team_destroy((shmem_team_t)result)",
    "shmem_ctx_create": "shmem_ctx_create(0, (void*)result)",
    "shmem_pcontrol": "shmem_pcontrol(1)",
    "shmem_signal_wait_until": "shmem_signal_wait_until(flags, SHMEM_CMP_EQ, 0)",
    "shmemx_region_end": 'shmemx_region_end("a")',
}


@functools.cache
def table():
    section = (ROOT / "docs/irregular.md").read_text().split("### Where iterations switch")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*) \| (.*) \|$", section, re.M)
    return [(pattern, rule) for names, rule in rows for pattern in re.findall(r"`(.*?)`", names.split(":")[0])]


def rule_for(name):
    short = re.sub(r"(\d+|mem)(?=_|$)", "", re.sub(rf"^shmemx?_(ctx_)?({TYPE})?", "", name))
    return next(rule for pattern, rule in table() if fnmatch.fnmatchcase(short, pattern))


def names_with(*rules):
    return sorted(name for name in PROTOTYPES if rule_for(name) in rules and name != "shmem_global_exit")


def call_of(name):
    def argument(parameter):
        word = re.findall(r"\w+", parameter)[-1]
        if word == "cmp_value" and name.endswith("wait"):
            return "1"
        if word == "status" or (word in ("ctx", "team") or word.endswith("_team")) and "*" in parameter:
            return "NULL" if word == "status" else "(void*)result"
        known = [value for pattern, value in ARGUMENTS.items() if re.fullmatch(pattern, word)]
        return known[0] if known else "(void*)result" if "*" in parameter else "0"

    parameters = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", PROTOTYPES[name].split("(", 1)[1]).rstrip(";)")
    arguments = [argument(parameter) for parameter in parameters.split(",") if parameter.strip() not in ("void", "...")]
    return SPECIAL.get(name, f"({name})({', '.join(arguments)})")


@functools.cache
def program(*rules):
    names = names_with(*rules)
    text = ('#include "switches.h"\n'
            + "".join(f"static void call_{name}(void) {{ {call_of(name)}; }}\n" for name in names)
            + "static const struct routine all[] = {" + "".join(f'{{"{name}", call_{name}}},\n' for name in names)
            + "{0}};\nint main(int argc, char** argv) { return try_routines(all, argc, argv); }\n")
    source = BUILD_DIR / f"test-programs/switches{len(names)}.c"
    source.parent.mkdir(exist_ok=True)
    with open(source, "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # another pytest worker may be writing it too
        if source.read_text() != text:
            file.truncate(0)
            file.write(text)
    return build(source, "-O0", "-w", f"-I{TESTS}/irregular", f"-DHEADER={hash_of(TESTS / 'irregular/switches.h')}")


def hash_of(path):
    return zlib.crc32(path.read_bytes())


def switching(path, found, names, env):
    result = passes(program(NEVER, MAY, IF_NOTHING), found, *names, pes=2, path=path, env=env)
    outcomes = dict(line.split() for line in result.out.splitlines())
    assert sorted(outcomes) == names
    return [name for name in names if outcomes[name] == "switched"]


@pytest.mark.parametrize("path, setting", [
    ("direct", "SHMEM_CHECK"), ("tcp", "SHMEM_STRESS"), ("mixed", "SHMEM_STRESS"), ("native-sm", "SHMEM_CHECK")])
def test_a_checked_run_switches_exactly_where_the_table_allows(path, setting):
    names = [name for name in names_with(NEVER, MAY, IF_NOTHING) if name not in ("shmemx_req_test", "shmemx_poll")]
    assert switching(path, "something", names, {setting: 1}) == names_with(MAY)


@pytest.mark.parametrize("path", ["direct", "tcp"])
def test_a_plain_run_switches_nowhere_else(path):
    assert switching(path, "something", names_with(NEVER), {}) == []
    assert switching(path, "nothing", names_with(IF_NOTHING), {}) == names_with(IF_NOTHING)


@pytest.mark.parametrize("step", [97, pytest.param(1, marks=pytest.mark.slow)])
def test_collectives_are_errors(step):
    for name in [name for name in names_with(ERROR) if name != "shmem_team_destroy"][::step]:
        result = run(program(ERROR), "something", name, pes=1)
        assert result.status == 1 and f"{name}: a collective cannot be called inside an iteration" in result.err, result
