"""The emulated machine boots again after a panic, but never runs its command twice."""

import os
import shutil
from pathlib import Path

import pytest

from harness import run
from rdma_guest import BOOT_LIMIT

pytestmark = [pytest.mark.rdma, pytest.mark.slow]
GUEST = Path(__file__).with_name("guest")


def test_panic_while_booting(tmp_path):
    """The first boot gets an init that does not exist."""
    qemu = tmp_path / "qemu-system-x86_64"
    qemu.write_text(f"""#!/bin/bash
        mkdir booted 2>/dev/null && set -- "${{@/#console=/rdinit=/missing console=}}"
        exec {shutil.which(qemu.name)} "$@"
    """)
    qemu.chmod(0o755)
    result = run(GUEST, "echo", "ran", launcher="none", cwd=tmp_path, limit=BOOT_LIMIT,
                 env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (result.status, result.out) == (0, "ran\n") and "boots once more" in result.err, result


def test_panic_in_the_command(tmp_path):
    result = run(GUEST, "sh", "-c", "echo c >/proc/sysrq-trigger", launcher="none", cwd=tmp_path, limit=BOOT_LIMIT)
    assert result.status == 124 and "did not finish" in result.err and "boots once more" not in result.err, result
