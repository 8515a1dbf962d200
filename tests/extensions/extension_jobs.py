"""Builds the programs of this directory."""
from pathlib import Path

from harness import build


def extension_program(name: str) -> Path:
    """Optimizing their thousands of expanded checks would take longer than all the runs."""
    return build(f"tests/extensions/{name}.c", "-O0", "-g1", "-lm")


def cxx_program(name: str) -> Path:
    dialect = {"any_type": "c++11", "cxx_objects": "c++17", "cxx_collectives": "c++20"}[name]
    return build(f"tests/extensions/{name}.cpp", f"-std={dialect}", "-O0", "-g1", "-Wconversion", "-Wsign-conversion",
                 "-Wshadow", "-pedantic")
