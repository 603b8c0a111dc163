"""Stands in for Slurm's commands, so that a test can decide each job's fate. `install` puts them on PATH."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .processes import descendants
from .waiting import wait_for

ARRAY_LIMIT = 4
NODE_LOG = "slurmstepd: error: execve(): No such file or directory"
AWAIT_FATE = """
import time
open("began", "w").close()
while not os.path.exists("spared"):
    time.sleep(0.01)
"""
"""Begins a script, so that it can be ended while it runs."""


def install(folder: Path, *fates: str) -> dict[str, str]:
    """Each fate is the state of one array's first task. Those in `PENDING` wait for `release`; all others run."""
    folder.mkdir()
    (folder / "fates").write_text(json.dumps(fates))
    for name in ("sbatch", "squeue", "scontrol", "scancel"):
        command = f"PYTHONPATH='{Path(__file__).parents[1]}' exec '{sys.executable}' -B -m {__name__} '{folder}' {name}"
        (folder / name).write_text(f'#!/bin/sh\n{command} "$@"\n')
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "WARRANT_EXECUTOR": "slurm"}


def arrays(folder: Path) -> list[Any]:
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]


def run_task(array: Any, index: int, is_spared: bool) -> None:
    place = Path(array["folder"])
    environment = {"PATH": os.environ["PATH"], "SLURM_ARRAY_TASK_ID": str(index)}
    task = subprocess.Popen(["sh", *array["command"]], cwd=place, env=environment, stdout=subprocess.DEVNULL)
    began = wait_for(lambda: [*(place / str(index)).rglob("began")], "the script to begin")
    if is_spared:
        began[0].with_name("spared").touch()
    else:
        for pid in [*(pid for pid, _ in descendants(task.pid)), task.pid]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
    task.wait()


def release(folder: Path) -> None:
    run_task(arrays(folder)[-1], 0, is_spared=True)


def sbatch(folder: Path, arguments: list[str]) -> None:
    count = int(next(each for each in arguments if each.startswith("--array=0-")).rpartition("-")[2]) + 1
    if count > ARRAY_LIMIT:
        sys.exit("sbatch: error: Batch job submission failed: Invalid job array specification")
    number = len(arrays(folder))
    fate = [*json.loads((folder / "fates").read_text())[number:], "COMPLETED"][0]
    states = [fate] + ["COMPLETED"] * (count - 1)
    array = {"id": 100 + number, "folder": os.getcwd(), "command": arguments[-2:], "states": states}
    (folder / f"{array['id']}.json").write_text(json.dumps(array))
    for index, state in enumerate(states):
        if state in ("COMPLETED", "PREEMPTED"):
            run_task(array, index, is_spared=state == "COMPLETED")
        elif state == "FAILED":
            Path(f"{index}/slurm.log").write_text(NODE_LOG)
    print(array["id"])


def main(folder: Path, name: str, arguments: list[str]) -> None:
    if name == "sbatch":
        sbatch(folder, arguments)
    elif name == "scontrol":
        print(f"MaxArraySize            = {ARRAY_LIMIT}")
    elif name == "squeue":
        for array in arrays(folder):
            for index, state in enumerate(array["states"]):
                print(array["id"], index, state, "QOSMaxJobsPerUserLimit" if state == "PENDING" else "None")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
