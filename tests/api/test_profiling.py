"""The profiling interface, and through it the proof that the tests call every function."""

import re

import pytest

from api_jobs import HERE, passes, program
from api_list import NAMES, PROTOTYPES, declaration
from extension_jobs import cxx_program, extension_program
from harness import build, run

pytestmark = pytest.mark.no_sanitizer

COUNTS = "p=2 barrier_all=3 quiet=1 malloc=1 sync=1 wait_until=1 my_pe=1 pcontrol=4\n"


@pytest.mark.parametrize("path", ["direct", "tcp"])
@pytest.mark.parametrize("mode", ["linked", "static", "no-pie", "library", "preloaded"])
def test_a_tool_sees_each_call_once(mode, path):
    if mode == "preloaded":
        executable, env = program("profiled.c"), {"LD_PRELOAD": program("profiler.c", "-shared", "-fPIC")}
    elif mode == "library":
        executable, env = program("profiled.c", program("profiler.c", "-shared", "-fPIC")), {}
    else:
        executable, env = program("profiled.c", HERE / "profiler.c", *[f"-{mode}"] * (mode != "linked")), {}
    assert passes(executable, pes=2, path=path, env=env).out == COUNTS


WITNESS = """
#include <pshmem.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local int depth;

static int enter(const char* name, int* seen) {
    if (depth++) abort();  // the library called a public name
    if (!(*seen)++) dprintf(1, "%s\\n", name);
    return 0;
}

static void leave(int* guard) { depth -= 1 + *guard; }

#define WITNESS static int seen; __attribute__((cleanup(leave))) int guard = enter(__func__, &seen);
"""


def witness_of(name):
    parameters = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", PROTOTYPES[name].partition("(")[2])
    arguments = [word for word in re.findall(r"(\w+)[,)]", parameters) if word != "void"]
    keyword = "" if re.match(r"void \w", PROTOTYPES[name]) else "return"
    return f"{declaration(name, name)} {{ WITNESS {keyword} p{name}({', '.join(arguments)}); }}\n"


def test_every_function_is_called_by_the_tests(tmp_path):
    source = tmp_path / "witness.c"
    source.write_text(WITNESS + "".join(map(witness_of, sorted(NAMES))))
    env = {"LD_PRELOAD": build(source, "-O0", "-g0", "-shared", "-fPIC")}

    called = set(run(program("setup.c"), 0, env=env).out.split())
    for name in ["routines", "memory", "teams", "contexts", "synchronization", "collectives", "setup"]:
        called |= set(passes(program(f"{name}.c"), pes=2, path="mixed", env=env).out.split())
    for name, *args in [["exchange"], ["atomics"], ["local_complete"], ["nonblocking", "types", "in_turn"]]:
        called |= set(passes(extension_program(name), *args, pes=2, path="mixed", env=env).out.split())
    for executable in [program("old_swap.c", "-std=c99"), cxx_program("any_type"), cxx_program("cxx_collectives")]:
        called |= set(passes(executable, pes=2, path="mixed", env=env).out.split())
    (tmp_path / "group.c").write_text("""#include <shmemx.h>
        #include <string.h>
        static int alone(const void* own, void* all, size_t size, void* arg) { return memcpy(all, own, size) == arg; }
        int main(void) { return shmemx_init_group(0, 1, alone, NULL, SHMEM_THREAD_SINGLE, NULL) || shmem_n_pes() != 1; }
        """)
    called |= set(passes(build(tmp_path / "group.c"), pes=1, path="direct", env=env).out.split())
    # These run the program's code, whose calls the witness would take for the library's own.
    assert NAMES - called == {
        f"shmemx_{name}" for name in "forall forall_break register register_items unregister call poll drain".split()}
