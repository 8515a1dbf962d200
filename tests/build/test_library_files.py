"""Properties of the installed files themselves."""

import os
import re

import pytest

from harness import ATEXIT_PREFIX, BUILD_DIR, LINKS_STATICALLY, PREFIX, run
from toolchain import needed_libraries, succeed

pytestmark = pytest.mark.no_sanitizer
SHARED = PREFIX / "lib/libquietus.so"
LEGACY = "start_pes|_my_pe|_num_pes|shmalloc|shfree|shrealloc|shmemalign"
FORTRAN = "(start_pes|my_pe|num_pes|shpalloc|shpdeallc|shpclmove|quietus_[a-z0-9_]+)_"


def destructors_in(file):
    """The calls in an archive that register a destructor at run time, and its members with a destructor function."""
    found = re.findall(r"__cxa_(?:thread_)?atexit\b", succeed("readelf", "--relocs", "--wide", file))
    for member in re.split(r"\n(?=\S+:\s+file format)", succeed("objdump", "-h", file)):
        if re.search(r" \.(fini_array|dtors)", member):
            found.append(member.split(":")[0])
    return found


@pytest.mark.parametrize("prefix", [PREFIX, ATEXIT_PREFIX], ids=["on_exit", "atexit"])
def test_no_static_destructor_and_no_destructor_function(prefix):
    assert "pshmem_init" in succeed("nm", prefix / "lib/libquietus.a")
    # A thread's shmemx_forall, its remote calls and static C++ objects must learn of an exit before any handler runs.
    assert destructors_in(prefix / "lib/libquietus.a") == ["__cxa_thread_atexit"] * 3
    assert destructors_in(prefix / "lib/quietus/startup.o") == []


@pytest.mark.parametrize("source", [
    "struct S { ~S(); } s;",
    "struct S { ~S(); }; void f() { static S s; }",
    "struct S { ~S(); }; thread_local S s;",
    "[[gnu::destructor]] void f() {}",
])
def test_each_kind_of_destructor_would_be_found(tmp_path, source):
    assert run("g++", "-c", "-xc++", "-", "-o", tmp_path / "a.o", launcher="none", stdin=source).status == 0
    assert destructors_in(tmp_path / "a.o")


def test_the_fallback_does_without_on_exit():
    assert " on_exit" not in succeed("nm", "-D", ATEXIT_PREFIX / "lib/libquietus.so")
    has_on_exit = "#define HAVE_ON_EXIT 1" in (BUILD_DIR / "config.h").read_text()
    assert (" on_exit" in succeed("nm", "-D", SHARED)) == has_on_exit


def test_soname_and_never_unloaded():
    dynamic = succeed("readelf", "--dynamic", SHARED)
    assert "soname: [libquietus.so.1]" in dynamic
    assert "NODELETE" in dynamic


def test_pmix_and_hwloc_are_not_linked():
    needed = " ".join(needed_libraries(SHARED))
    assert "libucp" in needed and "pmix" not in needed and "hwloc" not in needed


def test_only_the_api_is_exported_and_all_with_a_version():
    exported = {line.split()[-1] for line in succeed("nm", "-D", "--defined-only", SHARED).splitlines()}
    others = "quietus_(startup|contexts|outboxes|forall_begin|forall_end|checker_services|describe_path)"
    others += "|ucs_fatal_error_format|ucs_socket_accept"
    allowed = re.compile(rf"(p?(shmemx?_\w+|{LEGACY}|{FORTRAN})|{others})@@QUIETUS_[\d.]+|QUIETUS_[\d.]+")
    assert "shmem_init@@QUIETUS_1.0" in exported
    assert [name for name in exported if not allowed.fullmatch(name)] == []


def test_the_archive_cannot_clash_with_a_programs_names():
    symbols = succeed("nm", "--defined-only", "--extern-only", PREFIX / "lib/libquietus.a")
    strong = re.findall(r"^\w+ [TDBR] (\S+)$", symbols, re.M)
    ours = re.compile(rf"p?(shmemx?_\w+|{LEGACY}|{FORTRAN})|.*quietus.*|__wrap_ucs_\w+")
    assert strong and [name for name in strong if not ours.fullmatch(name)] == []


def test_static_links_are_offered_wherever_ucx_has_archives():
    ucx = re.search(r"libucp\S* => (\S+)/", succeed("ldd", SHARED))
    assert ucx and LINKS_STATICALLY == os.path.exists(f"{ucx[1]}/libucp.a")


def test_every_tool_has_a_man_page_that_formats_cleanly():
    for tool in (PREFIX / "bin").iterdir():
        result = run("groff", "-man", "-ww", "-Tutf8", PREFIX / f"share/man/man1/{tool.name}.1", launcher="none")
        assert (result.status, result.err) == (0, ""), result
