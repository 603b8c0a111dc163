"""Prints each figure with its target, and exits with 1 if one is missed."""

import argparse
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from support.workspace import BINARY, ROOT

from .bench import Bench
from .crowd import crowd
from .figure import Figure
from .lanes import lanes, stopping
from .library import attach, search
from .loop import disk, loop, opening
from .pages import pages

PARTS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    part.__name__: part for part in (loop, lanes, stopping, disk, opening, pages, crowd, attach, search)
}


def method(name: str) -> str:
    return " ".join((PARTS[name].__doc__ or "").split())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/benchmark/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(PARTS)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size; the targets are meant for 1")
    parser.add_argument("--pdfs", type=Path, metavar="DIR", help="the folder of papers that `attach` needs")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new folder, and leave it in place")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    if not 0 < arguments.scale <= 100:
        parser.error("--scale must be above 0 and at most 100")
    if arguments.pdfs and not any(arguments.pdfs.glob("*.pdf")):
        parser.error(f"{arguments.pdfs} holds no .pdf file")
    if "attach" in arguments.names and not arguments.pdfs:
        parser.error("attach needs --pdfs DIR")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists; name a new folder")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print(f"{BINARY} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores, scale {arguments.scale:g}")
    missed = 0
    with ExitStack() as stack:
        # The system's temporary folder may be in memory, where fsync costs nothing.
        (ROOT / "target").mkdir(exist_ok=True)
        root = arguments.keep or Path(stack.enter_context(TemporaryDirectory(prefix="benchmark-", dir=ROOT / "target")))
        bench = stack.enter_context(closing(Bench(root.absolute(), arguments.scale, arguments.pdfs)))
        for name in arguments.names or PARTS:
            print(f"\n{name}: {method(name)}", flush=True)
            began, load = time.monotonic(), os.getloadavg()[0]
            for figure in PARTS[name](bench):
                print(f"  {figure}", flush=True)
                missed += figure.is_missed
            print(f"  ({time.monotonic() - began:.0f} s; load average {load:.1f} before)", flush=True)
    print(f"\nTargets missed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
