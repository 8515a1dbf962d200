"""Writes the parts of docs/reference that come from elsewhere: "make update-reference".

The prototypes come from the headers, and the rules for switching from the table in docs/irregular.md. A page claims its
routines in a comment, by patterns for their names without shmem_, ctx_ and the type; "x:" stands for shmemx_.
"""

import fnmatch
import re
import subprocess
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field

from harness import ROOT
from test_switches import ERROR, IF_NOTHING, MAY, NEVER, rule_for

REFERENCE = ROOT / "docs/reference"
INDEX = REFERENCE / "README.md"
PAGES = sorted(set(REFERENCE.glob("*.md")) - {INDEX})
NOTICE = '<!-- This section is written by "make update-reference". -->\n\n'
RULES = {NEVER: "Never lets another iteration run", MAY: "May let other iterations run",
         IF_NOTHING: "Lets other iterations run if it finds nothing", ERROR: "Ends the job with an error message"}


@dataclass
class Routine:
    """One for all the types or sizes of a name such as shmem_TYPENAME_put."""
    name: str
    rule: str
    prototype: str = ""
    variants: list[str] = field(default_factory=list)
    generic: str = ""

    @property
    def plain_name(self):
        return re.sub(r"_ctx(?=.*(TYPENAME|SIZE|mem))|_TYPENAME", "", self.name)


def preprocess(text, *flags):
    command = ["cc", "-std=c11", "-E", "-P", *flags, f"-I{ROOT}/shmem/include", "-"]
    return subprocess.run(command, input=f"#include <shmemx.h>\n{text}", capture_output=True, text=True,
                          check=True).stdout


def routines():
    text = preprocess("#define ROW(NAME, TYPE) @NAME=TYPE@\nQUIETUS_ARITH_REDUCE_TYPES(ROW)")
    types = dict(re.findall(r"@(\w+)=(.*?)@", text))
    macros = re.findall(r"#define (shmem\w+)\(", preprocess("", "-dM"))
    found = {}
    for declaration in re.findall(r'__visibility__\("default"\)[^)]*\)\)(\s+\w[^;]*\));', text):
        prototype = " ".join(declaration.replace("__attribute__((__noreturn__))", "").split())
        prototype = prototype.replace("( ", "(").replace(" *", "*").replace(" ,", ",")
        name = re.search(r"(\w+)\(", prototype)[1]
        if name.startswith("quietus_"):
            continue
        typed = re.match(rf"shmemx?_(?:ctx_)?({'|'.join(types)})_", name)
        match = typed or re.search(r"(\d+)(?=_|$)", name)
        common = name[:match.start(1)] + ("TYPENAME" if typed else "SIZE") + name[match.end(1):] if match else name
        routine = found.setdefault(common, Routine(common, rule_for(name)))
        routine.variants += [match[1]] if match else []
        # Other parameters are of types such as int and size_t, but never of these.
        if not typed or typed[1] in ("longlong", "ulonglong", "double"):
            prototype = prototype.replace(name, common)
            routine.prototype = prototype.replace(types[typed[1]], "TYPE") if typed else prototype
        if typed and routine.plain_name in macros:
            routine.generic = routine.plain_name
    return list(found.values())


def claims(page, routine):
    short = re.sub(r"^(x:)?(ctx_)?(TYPENAME_)?", r"\1", routine.name.replace("shmemx_", "x:").removeprefix("shmem_"))
    patterns = re.search(r"<!-- Routines: (.*) -->", page.read_text())[1].split()
    return any(fnmatch.fnmatchcase(short, pattern) and ("x:" in short) == ("x:" in pattern) for pattern in patterns)


def paragraph(text):
    return textwrap.fill(text, 120, subsequent_indent="  " * text.startswith("- "), break_on_hyphens=False) + "\n"


def listed(words):
    return ", ".join(f"`{word}`" for word in dict.fromkeys(words))


def wrapped(prototype):
    """To fit a terminal, and only between parameters."""
    joined = re.sub(r"(?<!,) ", "~", f"{prototype};")
    return textwrap.fill(joined, 70, subsequent_indent="    ", break_long_words=False).replace("~", " ") + "\n"


def synopsis(family):
    """make-man-pages.awk reads the names of the routines from this."""
    groups = defaultdict(list)
    for routine in family:
        groups[tuple(routine.variants)].append(routine)
    headers = sorted({"shmemx.h" if routine.name.startswith("shmemx_") else "shmem.h" for routine in family})
    parts = []
    for variants, group in groups.items():
        include = "" if parts else "".join(f"#include <{header}>\n" for header in headers) + "\n"
        parts.append(f"```c\n{include}{''.join(wrapped(routine.prototype) for routine in group)}```\n")
        if variants:
            word = "SIZE" if variants[0].isdigit() else "TYPENAME"
            parts.append(paragraph(f"{word} is one of {listed(sorted(variants, key=int if word == 'SIZE' else str))}."))
    if generics := listed(routine.generic for routine in family if routine.generic):
        parts.append(paragraph(f"Generic names: {generics}."))
    return "\n".join(parts)


def switches(family):
    names = defaultdict(list)
    for routine in family:
        if routine.name.replace("_ctx_", "_") not in {other.name for other in family if other is not routine}:
            names[routine.rule].append(routine.name)
    if len(names) == 1:
        return f"A call {RULES[family[0].rule][0].lower()}{RULES[family[0].rule][1:]}.\n"
    text = "".join(paragraph(f"- {RULES[rule]}: {listed(names[rule])}.") for rule in RULES if rule in names)
    return text + "\nThe `ctx_` forms do likewise.\n" * (sum(map(len, names.values())) < len(family))


def with_section(text, heading, body):
    text, count = re.subn(rf"(^## {heading}\n).*?(\n(?=## )|\Z)", lambda old: f"{old[1]}\n{NOTICE}{body}{old[2]}", text,
                          flags=re.M | re.S)
    assert count == 1, f"a page has lost its section {heading}"
    return text


def current_pages():
    """What each page should hold."""
    families = defaultdict(list)
    for routine in routines():
        owners = [page for page in PAGES if claims(page, routine)]
        assert len(owners) == 1, f"one page of docs/reference must claim {routine.name}, not {owners}"
        families[owners[0]].append(routine)
    pages, entries = {}, []
    for page in PAGES:
        text = with_section(page.read_text(), "Synopsis", synopsis(families[page]))
        pages[page] = with_section(text, "Inside shmemx_forall", switches(families[page]))
        names = sorted(routine.plain_name for routine in families[page])
        entries.append(paragraph(f"- [{text.splitlines()[0][2:]}]({page.name}): {listed(names)}"))
    return pages | {INDEX: with_section(INDEX.read_text(), "Routines by name", "".join(sorted(entries)))}


if __name__ == "__main__":
    for path, content in current_pages().items():
        path.write_text(content)
