"""Includes only point down the layers, to their very end, and each dependency stays in the folder that wraps it."""

import functools
import re

import pytest

from harness import ROOT

OWN_HEADERS = r"(common|spml|shmem|races|tools|tests|bench|examples)/"
PUBLIC_HEADERS = r"(p?shmemx?\.h|quietus/|mpp/)"
UCX, PMIX, HWLOC = r"uc[pstm]/", r"pmix", r"hwloc"

# For each layer: the directories whose headers it may reach, and the other headers that it must not.
LAYERS = {
    "common": (("common/",), (PUBLIC_HEADERS, UCX, HWLOC, "iostream")),
    "spml": (("common/", "spml/"), (PUBLIC_HEADERS, UCX, PMIX, HWLOC, "iostream")),
    "spml/ucx": (("common/", "spml/"), (PUBLIC_HEADERS, PMIX, HWLOC, "iostream")),
    "shmem": (("common/", "spml/", "shmem/"), (UCX, PMIX, HWLOC, "iostream")),
    "shmem/include": ((), ()),
    "races": (("common/", "races/"), (UCX, PMIX, HWLOC, "iostream")),
    "tools": (("common/", "tools/", "spml/devices.h"), ()),
}
# From the top down. The headers in spml/ itself belong to the folder that implements them.
SPML_FOLDERS = ["calls", "channel", "batch", "ucx", "progress", "memory", "bootstrap"]


def layer_of(file):
    return max((layer for layer in LAYERS if file.startswith(f"{layer}/")), key=len)


def sources(directory):
    files = [str(file.relative_to(ROOT)) for file in sorted((ROOT / directory).rglob("*"))
             if file.suffix in (".h", ".c", ".cpp") and not file.name.endswith("unit.cpp")]
    assert files
    return files


@functools.cache
def includes(file):
    found = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (ROOT / file).read_text(), re.M)
    return [header.lstrip("./") for header in found]


def reached_from(file):
    reached = list(includes(file))
    for header in reached:  # grows while it is walked
        if re.match(OWN_HEADERS, header) and (ROOT / header).exists():
            reached += [further for further in includes(header) if further not in reached]
    return reached


def breaks_the_rule(file, header):
    allowed, forbidden = LAYERS[layer_of(file)]
    if not re.match(OWN_HEADERS, header):
        return any(re.match(pattern, header) for pattern in forbidden)
    folders = [re.match(r"spml/(\w+)/", name) for name in (file, header)]
    points_up = all(folders) and SPML_FOLDERS.index(folders[1][1]) < SPML_FOLDERS.index(folders[0][1])
    return points_up or not header.startswith(allowed)


@pytest.mark.parametrize("layer", LAYERS)
def test_includes_point_down(layer):
    assert [(file, header) for file in sources(layer) for header in reached_from(file)
            if breaks_the_rule(file, header)] == []


def test_shmem_includes_only_the_top_of_spml():
    assert [(file, header) for file in sources("shmem") for header in includes(file)
            if re.match(r"spml/\w+/", header)] == []


@pytest.mark.parametrize("file, header", [
    ("common/ending/gate.h", "spml/wait.h"), ("spml/fabric.h", "shmem.h"), ("spml/fabric.h", "shmem/heap/heap.h"),
    ("shmem/heap/heap.h", "ucp/api/ucp.h"), ("spml/batch/sender.h", "ucp/api/ucp.h"),
    ("spml/memory/direct.h", "spml/batch/sender.h"), ("tools/oshrun/job.h", "spml/fabric.h"),
])
def test_an_include_that_points_up_would_be_found(file, header):
    assert breaks_the_rule(file, header)


def test_includes_are_followed_to_their_end():
    assert "ucp/api/ucp.h" in set(reached_from("spml/ucx/worker.cpp")) - set(includes("spml/ucx/worker.cpp"))
