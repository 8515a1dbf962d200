"""The C functions that the library must export, from a list that owes nothing to its headers."""

import csv
import re
from pathlib import Path

HERE = Path(__file__).parent


def _specified() -> dict[str, str]:
    with open(HERE / "api-1.6.tsv", newline="") as table:
        return {row["name"]: row["prototype"] for row in csv.DictReader(table, delimiter="\t")}


def _extras(specified: dict[str, str]) -> dict[str, str]:
    """What existing programs call beyond the specification."""
    extras = {"shmemx_wtime": "double shmemx_wtime(void);"}
    extras |= {
        "shmemx_forall": "void shmemx_forall(size_t n, void (*body)(size_t i, void *arg), void *arg);",
        "shmemx_register": "shmemx_handler_t shmemx_register(void (*fn)(const void *, size_t, int, void *), void *a);",
        "shmemx_register_items": "shmemx_handler_t shmemx_register_items(size_t item_bytes, "
                                 "void (*fn)(const void *, size_t, int, void *), void *a);",
        "shmemx_call": "void shmemx_call(shmemx_handler_t handler, const void *data, size_t bytes, int pe);",
        "shmemx_poll": "int shmemx_poll(void);",
        "shmemx_drain": "void shmemx_drain(void);",
        "shmemx_unregister": "void shmemx_unregister(shmemx_handler_t handler);",
        "shmemx_forall_break": "void shmemx_forall_break(void);",
        "shmemx_reducemem": "int shmemx_reducemem(shmem_team_t team, void *dest, const void *source, size_t nreduce, "
                            "size_t size, int (*op)(void *, const void *, size_t, void *), void *arg);",
        "shmemx_alltoalls_items": "int shmemx_alltoalls_items(shmem_team_t team, void *dest, const void *source, "
                                  "ptrdiff_t dst, ptrdiff_t sst, size_t nelems, size_t size);",
        "shmemx_exchange_parts": "int shmemx_exchange_parts(shmem_team_t team, const void *const *parts, "
                                 "size_t *counts, size_t nparts, size_t size, void *(*room)(size_t, void *), void *a);",
        "shmemx_calloc_uneven": "void *shmemx_calloc_uneven(size_t count, size_t size, size_t alignment, "
                                "size_t *counts);",
        "shmemx_query_generation": "size_t shmemx_query_generation(void);",
        "shmemx_init_group": "int shmemx_init_group(int pe, int npes, int (*allgather)(const void *, void *, size_t, "
                             "void *), void *arg, int requested, int *provided);",
        "shmem_swap": "long shmem_swap(long *dest, long value, int pe);",
    }
    extras |= {f"shmemx_region_{edge}": f"void shmemx_region_{edge}(const char *name);" for edge in ["begin", "end"]}
    families = [
        ("(wait_until|test)_(all|any|some).*", {"short": "short", "ushort": "unsigned short"}),
        ("fetch|set|swap|cswap|finc|inc|fadd|add",
         {"uint": "unsigned int", "ulong": "unsigned long", "ulonglong": "unsigned long long"}
         | {name: f"{name}_t" for name in ["int32", "int64", "uint32", "uint64", "size", "ptrdiff"]}),
    ]
    for operations, types in families:
        for name, prototype in specified.items():
            if re.fullmatch(f"shmem_longlong_({operations})", name):
                for typename, ctype in types.items():
                    extras[name.replace("longlong", typename)] = (
                        prototype.replace("long long", ctype).replace("_longlong_", f"_{typename}_"))
    for name, prototype in specified.items():
        if re.fullmatch("shmem_(ctx_)?int64_atomic_(fetch_)?(and|or|xor)(_nbi)?", name):
            for typename, ctype in {"int": "int", "long": "long", "longlong": "long long"}.items():
                extras[name.replace("int64", typename)] = prototype.replace("int64_t", ctype).replace("int64", typename)
    return extras


def _extensions(specified: dict[str, str]) -> dict[str, str]:
    """Each typed extension exists for the types of a specified routine, and is derived from its prototype."""
    prototypes = ["int shmem_sync_nb(shmem_team_t team, shmemx_req_h *request);",
                  "int shmem_req_test(shmemx_req_h *request);", "int shmem_req_wait(shmemx_req_h *request);",
                  "void shmem_local_complete(void);", "void shmem_ctx_local_complete(shmem_ctx_t ctx);"]
    for name, prototype in specified.items():
        if re.fullmatch(r"shmem_(\w+_fcollect|fcollectmem)", name):
            prototypes.append(re.sub(r"fcollect(.*dest,)(.*source,).*",
                                     r"exchange\1 size_t capacity, size_t *received,\2 const size_t *counts);",
                                     prototype))
        if re.fullmatch(r"shmem_(\w+_(broadcast|fcollect|alltoall|reduce)|(broadcast|fcollect|alltoall)mem)", name):
            prototypes.append(prototype.replace("(", "_nb(").replace(")", ", shmemx_req_h *request)"))
        if swap := re.fullmatch(r"shmem_(ctx_)?(\w+)_atomic_(set|swap|swap_nbi)", name):
            for verb in ["min", "max"] + ["add"] * (swap[2] in ("float", "double")):
                prototypes.append(prototype.replace("_set(", f"_{verb}(").replace("_swap", f"_fetch_{verb}"))
    renamed = [re.sub(r"shmem_(\w+\()", r"shmemx_\1", prototype) for prototype in prototypes]
    return {re.findall(r"(\w+)\(", prototype)[0]: prototype for prototype in renamed}


SPECIFIED = _specified()
PROTOTYPES = SPECIFIED | _extras(SPECIFIED) | _extensions(SPECIFIED)
NAMES = set(PROTOTYPES)
TWINS = {"p" + name for name in NAMES}


def declaration(name: str, as_name: str) -> str:
    """The prototype of `name` under another name, in parentheses so that no generic expands."""
    return PROTOTYPES[name].replace(f"{name}(", f"({as_name})(").rstrip(";")
