"""The public headers, as compilers see them."""

import os
import re
import shutil
import subprocess

import pytest

from api_jobs import HERE
from api_list import NAMES, TWINS, declaration
from harness import PREFIX

STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wundef", "-Wshadow", "-Wconversion", "-Wsign-conversion", "-Werror"]
DIALECTS = ["c99", "c11", "c17", "c++11", "c++14", "c++17", "c++20"]


def compile_text(compiler, dialect, text, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    language = "c++" if "++" in dialect else "c"
    command = [compiler, "-x", language, f"-std={dialect}", f"-I{PREFIX}/include/quietus-shmem", *STRICT, *flags, "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)


def check_compiles(compiler, dialect, text, *flags):
    result = compile_text(compiler, dialect, text, "-S", "-o-", *flags)
    assert (result.returncode, result.stderr[:4000]) == (0, "")


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_strict_dialects(compiler, dialect):
    check_compiles(compiler, dialect, (HERE / "headers.c").read_text(), "-O1")


@pytest.mark.parametrize("dialect", ["c89", "c++98"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_oldest_dialects(compiler, dialect):
    text = """#include <shmemx.h>
              #include <pshmem.h>
              void put(long* cell) { shmem_ctx_long_p(SHMEM_CTX_DEFAULT, cell, shmem_swap(cell, 1, 0), 0); }\n"""
    check_compiles(compiler, dialect, text, "-O2", *(["-Wdeclaration-after-statement"] if dialect == "c89" else []))


@pytest.mark.parametrize("compiler, dialect", [("gcc", "c11"), ("gcc", "c++11"), ("clang", "c11"), ("clang", "c++11")])
def test_a_profiler_may_define_a_routine_that_is_inlined(compiler, dialect):
    text = """#include <shmem.h>
              #include <pshmem.h>
              void shmem_int_p(int* dest, int value, int pe) { pshmem_int_p(dest, value, pe); }\n"""
    result = compile_text(compiler, dialect, text, "-O2", "-S", "-o-")
    assert "\nshmem_int_p:" in result.stdout, result.stderr


@pytest.mark.parametrize("compiler, dialect", [("gcc", "c99"), ("gcc", "c++11"), ("clang", "c99")])
def test_small_operations_are_inlined_unless_the_program_objects(compiler, dialect):
    text = "#include <shmem.h>\nvoid fill(long* cells, int n) { while (n--) shmem_long_p(cells + n, n, 1); }\n"
    for flags, inlined in [([], True), (["-DQUIETUS_NO_INLINE"], False)]:
        assembly = compile_text(compiler, dialect, text, "-O2", "-S", "-o-", *flags).stdout
        assert "shmem_long_p" in assembly and ("quietus_contexts" in assembly) == inlined


def test_strings_are_not_reduced_by_their_characters():
    text = "#include <shmemx.hpp>\nvoid join(std::string s) { shmemx::reduce(SHMEM_TEAM_WORLD, s, std::plus<>()); }\n"
    said = compile_text("gcc", "c++17", text, "-fsyntax-only").stderr
    assert said.count("error:") == 1 and "only trivially copyable types" in said, said


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_handlers_call_is_inlined(compiler):
    text = "#include <shmemx.hpp>\nvoid send(const shmemx::handler<long>& add, int n) { while (n--) add(n, 1); }\n"
    assert "quietus_outboxes" in compile_text(compiler, "c++17", text, "-O2", "-S", "-o-").stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inside_extern_c(compiler):
    check_compiles(compiler, "c++11", (HERE / "headers.c").read_text(), "-DINSIDE_EXTERN_C")


@pytest.mark.parametrize("header", ["shmem.h", "shmemx.h", "pshmem.h", "mpp/shmem.h", "mpp/shmemx.h", "mpp/pshmem.h"])
def test_each_header_stands_alone(header):
    check_compiles("gcc", "c99", f"#include <{header}>\nint main(void) {{ return shmem_my_pe(); }}\n")


def test_prototypes_agree_with_the_list():
    redeclared = "".join(f"{declaration(name, name)};\n{declaration(name, 'p' + name)};\n" for name in NAMES)
    check_compiles("gcc", "c11", "#include <pshmem.h>\n" + redeclared)


def test_exactly_the_listed_functions_are_declared():
    expanded = compile_text("gcc", "c99", "#include <pshmem.h>\n", "-E", "-P").stdout
    declared = re.findall(r'__visibility__\("default"\)[^;]*?(\w+)\((?:[^()]|\([^()]*\))*\);', expanded)
    assert sorted(name for name in declared if not name.startswith(("quietus_", "__"))) == sorted(NAMES | TWINS)


@pytest.mark.parametrize("dialect", ["c11", "c++11"])
def test_a_generic_refuses_a_type_that_has_no_routine(dialect):
    text = "#include <shmem.h>\nvoid add(TYPE* cell) { shmem_atomic_add(cell, 1, 0); }\n"
    check_compiles("gcc", dialect, text, "-DTYPE=int")
    assert compile_text("gcc", dialect, text, "-fsyntax-only", "-DTYPE=short").returncode != 0


@pytest.mark.parametrize("dialect", ["c11", "c++11"])
def test_generics_can_be_left_out(dialect):
    text = "#include <shmem.h>\nint shmem_put;\nint shmem_add(int a, int b) { return a + b; }\n"
    check_compiles("gcc", dialect, text, "-DQUIETUS_NO_GENERICS")


@pytest.mark.parametrize("compiler, dialect, source", [
    ("clang", "c++11", "any_type.cpp"), ("clang", "c++20", "cxx_collectives.cpp"),
    ("clang", "c++17", "cxx_objects.cpp"), ("gcc", "c++17", "cxx_collectives.cpp")])
def test_templates_are_silent_when_used(compiler, dialect, source):
    text = (HERE.parent / "extensions" / source).read_text()
    result = compile_text(compiler, dialect, text, "-fsyntax-only", f"-I{HERE.parent}/programs")
    assert (result.returncode, result.stderr[:4000]) == (0, "")


def test_nvcc_compiles_the_headers(tmp_path):
    nvcc = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    source = tmp_path / "pagerank.cu"
    source.write_text(f'#include "{HERE.parent.parent}/examples/pagerank.cpp"\n#include <pshmem.h>\n'
                      "void loop(Edge* e) { shmemx_forall(2, [&](size_t) { shmem_p(e, shmem_g(e, 0), 1); }); }")
    result = subprocess.run([nvcc, "-std=c++17", "-c", f"-I{PREFIX}/include/quietus-shmem", source], cwd=tmp_path,
                            capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr[:4000]) == (0, "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("call, advice", [
    ("shmem_put(owner, owner, 1, 0)", "only trivially copyable types"),
    ("shmem_p(owner, *owner, 0)", "only trivially copyable types"),
    ("shmem_alltoalls(SHMEM_TEAM_WORLD, owner, owner, 1, 1, 1)", "only trivially copyable types"),
    ("shmem_get(plain, owner, 1, 0)", "must point to one trivially copyable type"),
    ("shmem_p(static_cast<const Plain*>(plain), *plain, 0)", "dest not to const"),
    ("shmem_sum_reduce(SHMEM_TEAM_WORLD, plain, plain, 1)", "use shmemx::reduce"),
])
def test_a_wrong_type_gets_one_short_error(call, advice, compiler):
    text = ("#include <shmem.h>\nstruct Plain { int x; };\nstruct Owner { ~Owner(); };\n"
            f"void use(Plain* plain, Owner* owner) {{ (void)plain, (void)owner, {call}; }}\n")
    said = compile_text(compiler, "c++17", text, "-fsyntax-only").stderr
    assert said.count("error:") == 1 and advice in said and len(said.splitlines()) < 20, said
