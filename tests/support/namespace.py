"""Runs a test again inside namespaces of its own: a network of loopback only, and a small disk."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from .workspace import ROOT

DISK = "WARRANT_TEST_DISK"
DISK_BYTES = 8 << 20
NODE_PROGRAMS = ROOT / "target/test-tools/node_modules/.bin"


def enter(request: pytest.FixtureRequest, tmp_path: Path) -> Path | None:
    """Inside, gives the small disk. Outside, gives None once the test has passed inside."""
    if DISK in os.environ:
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        return Path(os.environ[DISK])
    disk = tmp_path / "disk"
    disk.mkdir()
    confined = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
    confined += ["--size", str(DISK_BYTES), "--tmpfs", str(disk)]
    test = [sys.executable, "-m", "pytest", "--long", "-q", f"--basetemp={tmp_path / 'inner'}", request.node.nodeid]
    environment = os.environ | {DISK: str(disk), "PATH": f"{NODE_PROGRAMS}:{os.environ['PATH']}"}
    done = subprocess.run(confined + test, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return None
