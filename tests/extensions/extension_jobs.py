"""Builds the programs of this directory."""
from pathlib import Path

from harness import build


def extension_program(name: str) -> Path:
    """Optimizing their thousands of expanded checks would take longer than all the runs."""
    return build(f"tests/extensions/{name}.c", "-O0", "-g1", "-lm")
