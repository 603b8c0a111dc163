"""Adapts the standard library to the sandbox. Python imports this at start-up; it is no part of the defence."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def copy_without_metadata(shutil: Any) -> None:
    """The sandbox refuses chmod and utime, which would fail every shutil.copy."""
    shutil.copymode = shutil.copystat = lambda *arguments, **options: None


def lock_with_pipes(synchronize: Any) -> None:
    from pipe_semaphore import PipeSemaphore

    synchronize._multiprocessing.SemLock = PipeSemaphore


def share_in_temporary_folder(heap: Any) -> None:
    heap.Arena._dir_candidates = []


def start_by_fork(context: Any) -> None:
    """Newer Pythons default to a fork server, which needs a socket."""
    context._default_context._default_context = context._concrete_contexts["fork"]


ADAPTERS = {"shutil": copy_without_metadata, "multiprocessing.context": start_by_fork}
if sys.platform == "linux":
    try:
        os.listdir("/dev/shm")
    except OSError:
        ADAPTERS["multiprocessing.synchronize"] = lock_with_pipes
        ADAPTERS["multiprocessing.heap"] = share_in_temporary_folder


class Adapting:
    """Adapts a module when it is first imported, so that a script that does without it pays nothing."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> "ModuleSpec | None":
        spec = PathFinder.find_spec(name, path) if name in ADAPTERS else None
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                ADAPTERS[name](module)

            loader.exec_module = execute_and_adapt
        return spec


for loaded in ADAPTERS.keys() & sys.modules.keys():
    ADAPTERS[loaded](sys.modules[loaded])
sys.meta_path.insert(0, Adapting)
