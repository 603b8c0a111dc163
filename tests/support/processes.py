"""Which processes descend from which, from Linux's /proc. It only looks."""

from contextlib import suppress
from pathlib import Path

Process = tuple[int, str]
"""An ID and a start time, which together never recur."""


def parents() -> dict[Process, int]:
    """The parent of every process that is still running."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (path / "stat").read_text().rpartition(")")[2].split()
            if fields and fields[0] != "Z":
                found[int(path.name), fields[19]] = int(fields[1])
    return found


def descendants(pid: int) -> set[Process]:
    table, ids = parents(), {pid}
    while more := {process[0] for process, parent in table.items() if parent in ids} - ids:
        ids |= more
    return {process for process in table if process[0] in ids - {pid}}


def have_ended(processes: set[Process]) -> bool:
    return not processes & parents().keys()
