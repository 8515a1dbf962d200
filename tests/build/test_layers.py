"""Includes only point down the layers, and each dependency stays in the layer that wraps it."""

import re

import pytest

from harness import ROOT

OWN_HEADERS = r"(common|spml|shmem|tools|tests|bench|examples)/"
PUBLIC_HEADERS = r"(p?shmemx?\.h|quietus/|mpp/)"
UCX, PMIX, HWLOC = r"uc[pstm]/", r"pmix", r"hwloc"

# For each layer: the directories whose headers it may include, and the other headers that it must not.
LAYERS = {
    "common": (("common/",), (PUBLIC_HEADERS, UCX, HWLOC, "iostream")),
    "spml": (("common/", "spml/"), (PUBLIC_HEADERS, PMIX, HWLOC, "iostream")),
    "shmem": (("common/", "spml/", "shmem/"), (UCX, PMIX, HWLOC, "iostream")),
    "shmem/include": ((), ()),
    "tools": (("common/", "tools/"), ()),
}


def breaks_the_rule(layer, header):
    allowed, forbidden = LAYERS[layer]
    header = header.lstrip("./")
    if re.match(OWN_HEADERS, header):
        return not header.startswith(allowed)
    return any(re.match(pattern, header) for pattern in forbidden)


@pytest.mark.parametrize("layer", LAYERS)
def test_includes_point_down(layer):
    includes = [(str(file.relative_to(ROOT)), header)
                for file in (ROOT / layer).rglob("*") if file.suffix in (".h", ".c", ".cpp")
                for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', file.read_text(), re.M)]
    assert includes
    assert [(file, header) for file, header in includes if breaks_the_rule(layer, header)] == []


@pytest.mark.parametrize("layer, header", [
    ("common", "spml/channel/worker.h"), ("spml", "shmem.h"), ("spml", "../shmem/heap.h"), ("shmem", "ucp/api/ucp.h"),
    ("tools", "spml/channel/worker.h"),
])
def test_an_include_that_points_up_would_be_found(layer, header):
    assert breaks_the_rule(layer, header)
