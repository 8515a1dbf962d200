"""What the libraries export. Fortran's names, which end in an underscore, have a test of their own."""

import subprocess

from api_list import NAMES, SPECIFIED, TWINS
from harness import PREFIX

VERSION = "QUIETUS_1.0"
SHARED = PREFIX / "lib/libquietus.so"
STATIC = PREFIX / "lib/libquietus.a"


def rows(*command):
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [line.split() for line in output.splitlines()]


def defined(library, *options):
    """Maps each global symbol to its kind and address."""
    listed = rows("nm", "--defined-only", "--extern-only", *options, library)
    return {row[2]: (row[1], row[0]) for row in listed if len(row) == 3}


def test_the_shared_library_exports_the_list_and_nothing_else():
    assert len(SPECIFIED) == 1794
    exported = {name for name in defined(SHARED, "--dynamic") if not name.split("@")[0].endswith("_")}
    others = {"quietus_startup", "quietus_contexts", "quietus_checker_services", "ucs_fatal_error_format"}
    others |= {"quietus_outboxes", "quietus_forall_begin", "quietus_forall_end"}
    others |= {"quietus_describe_path", "ucs_socket_accept"}
    expected = {f"{name}@@{VERSION}" for name in NAMES | TWINS | others}
    assert exported - {VERSION} == expected


def test_each_name_in_the_archive_is_a_weak_alias_of_its_twin():
    symbols = defined(STATIC)
    assert {name for name in NAMES if symbols[name] != ("W", symbols["p" + name][1])} == set()
    assert {symbols[twin][0] for twin in TWINS} == {"T"}


def test_the_archive_takes_no_name_that_a_program_could_want():
    others = {name for name in defined(STATIC) if name not in NAMES | TWINS and not name.endswith("_")}
    assert {name for name in others if "quietus" not in name and not name.startswith(("_", "DW.", "ucs_"))} == set()


def test_the_library_never_calls_a_public_name():
    relocated = {word for row in rows("readelf", "--relocs", "--wide", STATIC) for word in row}
    assert "ucp_worker_progress" in relocated
    assert relocated & NAMES == set()
