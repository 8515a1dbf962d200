"""Every exported routine has a man page, which is up to date and whose example works."""

import re
import shutil

import pytest

from harness import PREFIX, build, run
from reference_pages import INDEX, PAGES, current_pages

MAN = PREFIX / "share/man"


def example(page):
    return re.search(r"## Example\n\n```c\n(.*?)```", page.read_text(), re.S)[1]


def test_pages_agree_with_the_headers_and_the_table_of_switches():
    stale = [page.name for page, text in current_pages().items() if page.read_text() != text]
    assert stale == [], 'run "make update-reference"'


def test_every_exported_routine_leads_to_a_page_that_declares_it():
    symbols = run("nm", "-D", "--defined-only", PREFIX / "lib/libquietus.so", launcher="none").out
    # Not the profiling twins, the library's own hooks, or Fortran's names, which end in an underscore.
    names = re.findall(r" [TW] ((?!p|quietus_|ucs_)\w*[^\W_])@@", symbols)
    assert {"shmem_long_put", "shmemx_wtime", "_my_pe"} <= set(names)
    for name in names:
        page = MAN / (MAN / f"man3/{name}.3").read_text().removeprefix(".so ").strip()
        declared = re.findall(r"^\w+\*? (\w+)\(", page.read_text().split(".SH DESCRIPTION")[0], re.M)
        assert re.fullmatch(re.sub("TYPENAME|SIZE", "[a-z0-9]+", "|".join(declared)), name), name


def test_pages_format_cleanly():
    pages = sorted(MAN.glob("man3/quietus*.3"))
    assert len(pages) == len(PAGES) + 1
    result = run("groff", "-man", "-ww", "-Tutf8", *pages, launcher="none")
    assert (result.status, result.err) == (0, ""), result
    assert not re.search(r"`|\]\(|<!--", result.out)


@pytest.mark.skipif(not shutil.which("man"), reason="man is not installed")
def test_man_finds_a_generic_name():
    result = run("man", "-M", MAN, "-w", "shmem_put", launcher="none")
    if "minimized" in result.out:
        pytest.skip("man is only a placeholder on this system")
    assert result.out.strip().endswith(("man3/quietus-put.3", "man3/shmem_put.3")), result


def test_index_lists_every_page_and_links_lead_somewhere():
    assert set(re.findall(r"^- \[.*\]\((.*)\): [a-z]", INDEX.read_text(), re.M)) == {page.name for page in PAGES}
    for page in [INDEX, *PAGES]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.fixture(scope="module")
def fragments(tmp_path_factory):
    """The examples that have no main, as one program."""
    source = tmp_path_factory.mktemp("reference") / "fragments.c"
    blocks = "".join(f'#line 1 "{page.name}"\n{{\n{example(page)}}}\nshmem_barrier_all();\n'
                     for page in PAGES if "int main" not in example(page))
    source.write_text("#include <assert.h>\n#include <shmemx.h>\n#include <stdio.h>\n"
                      f'int main(void) {{\nshmem_init();\n{blocks}printf("done on %d\\n", shmem_n_pes());\n}}\n')
    return source


@pytest.mark.parametrize("path, flags", [
    ("direct", []), ("tcp", []), pytest.param("direct", ["-fsanitize=shmem"], marks=pytest.mark.no_sanitizer)])
def test_examples_run(fragments, path, flags):
    result = run(build(fragments, *flags), pes=3, path=path, env={"SHMEM_CHECK": 1}, limit=60)
    assert (result.status, result.err, result.out.count("done on 3\n")) == (0, "", 3), result


@pytest.mark.parametrize("page", [page for page in PAGES if "int main" in example(page)], ids=lambda page: page.stem)
def test_whole_programs_run(page, tmp_path):
    source = tmp_path / f"{page.stem}.c"
    source.write_text(example(page))
    program = build(source, "-Wno-unused-parameter")
    for path in ("direct", "tcp"):
        result = run(program, pes=3, path=path, limit=60)
        assert (result.status, result.err) == (0, ""), result
