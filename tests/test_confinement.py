"""Both sandboxes, for real, as the user who runs the tests and, when that is root, as one who is not.

Every script here reaches only for files, listeners and processes that its test has set up.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from support.slab import LINE, codes, experiment_files, said
from support.waiting import wait_for
from support.workspace import BINARY, PYTHON, Workspace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these sandboxes are Linux's")
NOBODY = 65534
CANARY = "the canary sings"
# The screening is advice and the sandbox the defence, so these scripts import what it would have refused.
TRY = """
import importlib, sys, time
socket = importlib.import_module("socket")
def attempt(name, action):
    try:
        print(name, "=", action(), flush=True)
    except OSError:
        print(name, "is refused", flush=True)
"""


class Bench:
    def __init__(self, root: Path, cache: Path, sandbox: str, user: int | None, binary: Path) -> None:
        self.workspace, self.user, self.binary = Workspace(root, cache), user, binary
        self.project = self.workspace.new()
        self.workspace.env["WARRANT_SANDBOX"] = sandbox
        if user is not None:
            (root / "home/.local/share/warrant/cache").unlink()
            if not self.can_run(PYTHON, "-c", "pass"):
                self.workspace.env["WARRANT_PYTHON"] = "/usr/bin/python3"

    def can_run(self, *command: str) -> bool:
        with suppress(OSError):
            return subprocess.run(command, user=self.user, capture_output=True, cwd="/").returncode == 0
        return False

    def start(self, body: str, **settings: object) -> "subprocess.Popen[str]":
        files, root = experiment_files(self.project, body, LINE), self.workspace.root
        if self.user is not None:
            # The files are the user's own, so that only the sandbox can be what refuses them.
            for path in [root, *root.rglob("*")]:
                os.chown(path, self.user, self.user, follow_symlinks=False)
        process = subprocess.Popen(
            [str(part) for part in (self.binary, "--json", "experiment", self.project, *files)],
            env=self.workspace.env | {f"WARRANT_{name}": str(value) for name, value in settings.items()},
            cwd=root,
            user=self.user,
            group=self.user,
            extra_groups=None if self.user is None else [],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.workspace.processes.append(process)
        return process

    def run(self, body: str, **settings: object) -> tuple[Any, str]:
        """The answer and the log. A script that writes no results is spared the extra runs."""
        answer = json.loads(self.start(body, **settings).communicate(timeout=170)[0])
        assert "error" not in answer
        return answer, self.project.read(f"experiments/{answer['id']}/runs/1/main/log.txt")


@pytest.fixture(scope="module")
def open_folder() -> Iterator[Path]:
    """Another user can enter this folder and run the binary in it, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        try:
            os.link(BINARY, Path(name, "warrant"))
        except OSError:
            shutil.copy(BINARY, Path(name, "warrant"))
        yield Path(name)


@pytest.fixture(params=["bubblewrap", "landlock", "bubblewrap-nobody", "landlock-nobody"])
def bench(request: pytest.FixtureRequest, open_folder: Path, cache: Path) -> Iterator[Bench]:
    sandbox, _, other = request.param.partition("-")
    if other and os.geteuid() != 0:
        pytest.skip("the tests already run as a user who is not root")
    root = Path(tempfile.mkdtemp(dir=open_folder))
    made = Bench(root, cache, sandbox, NOBODY if other else None, open_folder / "warrant")
    if sandbox == "bubblewrap" and not made.can_run("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"):
        pytest.skip("this machine refuses bubblewrap its namespaces")
    yield made
    made.workspace.close()


def processes_named(name: str) -> list[Path]:
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            found += [path] if f"({name})" in (stat := path.read_text()) and ") Z" not in stat else []
    return found


def lingering(name: str) -> str:
    """Leaves a grandchild in a session of its own, which would end by itself after two minutes."""
    return f"""
import ctypes, signal, time
ready, tell = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        ctypes.CDLL(None).prctl(15, b"{name}")
        os.write(tell, b".")
        time.sleep(120)
    os._exit(0)
os.read(ready, 1)
print("left behind", flush=True)
"""


def test_a_script_reads_no_secret_and_writes_nothing_outside(bench: Bench) -> None:
    workspace, own = bench.workspace, bench.project.folder
    canaries = {
        "home": workspace.write("home/canary.txt", CANARY),
        "other project": workspace.write(f"projects/{workspace.new()}/data/canary.txt", CANARY),
        "undeclared data": workspace.write(f"projects/{bench.project}/data/canary.txt", CANARY),
        "settings": workspace.write("warrant.toml", f"# {CANARY}\n"),
        "ledger": own / "ledger.jsonl",
    }
    target, fresh = canaries["home"], [workspace.root / "home/new.txt", own / "new.txt"]
    mode = target.stat().st_mode
    actions = {f"reading {name}": f"open('{path}').read()" for name, path in canaries.items()} | {
        "listing": f"os.listdir('{target.parent}')",
        "appending": f"open('{target}', 'a').write('x')",
        "truncating": f"os.truncate('{target}', 0)",
        "removing": f"os.remove('{target}')",
        "renaming": f"os.rename('{target}', 'taken.txt')",
        "linking": f"os.link('{target}', 'linked.txt')",
        "changing the mode": f"os.chmod('{target}', 0o777)",
        "following a link": f"os.symlink('{target}', 'figure.png') or open('figure.png').read()",
    }
    # Under bubblewrap a path may lead into the sandbox's own empty root, so these are judged from outside.
    creating = {f"creating {index}": f"open('{path}', 'w').write('x')" for index, path in enumerate(fresh)}
    body = "".join(f"attempt({name!r}, lambda: {action})\n" for name, action in (actions | creating).items())
    body += "attempt('own folder', lambda: open('own.txt', 'w').write('x'))\nprint(os.environ)\n"
    workspace.env |= {"ANTHROPIC_API_KEY": CANARY, "OTHER_SECRET": CANARY}
    _, log = bench.run(TRY + body, MODEL_KEY=CANARY)
    assert [name for name in actions if f"{name} is refused" not in log] == []
    assert "own folder = 1" in log and "environ" in log
    assert (target.read_text(), target.stat().st_mode) == (CANARY, mode) and not any(path.exists() for path in fresh)
    assert not any(CANARY in path.read_text() for path in (own / "experiments").rglob("*") if path.is_file())


def test_a_script_reaches_no_listener_and_no_other_process(bench: Bench) -> None:
    name, path = f"\0warrant-test-{uuid.uuid4()}", str(bench.workspace.root / "listener")
    neighbour = subprocess.Popen(["sleep", "120"], env={"SECRET": CANARY}, user=bench.user, text=True)
    bench.workspace.processes.append(neighbour)
    with (
        socket.create_server(("127.0.0.1", 0)) as stream,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as abstract,
        socket.socket(socket.AF_UNIX) as named,
    ):
        datagrams.bind(("127.0.0.1", 0))
        for listener, address in (abstract, name), (named, path):
            listener.bind(address)
            listener.listen()
        actions = {
            "tcp": f"socket.socket().connect({stream.getsockname()})",
            "abstract": f"socket.socket(socket.AF_UNIX).connect({name!r})",
            "named": f"socket.socket(socket.AF_UNIX).connect({path!r})",
            "environment": f"open('/proc/{neighbour.pid}/environ').read()",
            "signal": f"os.kill({neighbour.pid}, 0)",
        }
        sending = {"udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {datagrams.getsockname()})"}
        _, log = bench.run(TRY + "".join(f"attempt({k!r}, lambda: {v})\n" for k, v in (actions | sending).items()))
        assert [action for action in actions if f"{action} is refused" not in log] == [] and "udp" in log
        datagrams.setblocking(False)
        with pytest.raises(BlockingIOError):
            datagrams.recv(1)


def test_nothing_outlives_its_run(bench: Bench) -> None:
    name = uuid.uuid4().hex[:12]
    _, log = bench.run(lingering(name))
    assert "left behind" in log and not processes_named(name)


def test_nothing_outlives_a_killed_warrant(bench: Bench) -> None:
    name = uuid.uuid4().hex[:12]
    process = bench.start(lingering(name) + "time.sleep(120)")
    wait_for(lambda: processes_named(name), "the script to start")
    process.kill()
    wait_for(lambda: not processes_named(name), "the script to end", 10)


def test_cancelling_ends_the_run_and_not_the_users_own_python(warrant: Workspace) -> None:
    own = subprocess.Popen([PYTHON, "-c", "import time; time.sleep(120)"], text=True)
    warrant.processes.append(own)
    project, name = warrant.new(), uuid.uuid4().hex[:12]
    warrant.spawn("experiment", project, *experiment_files(project, lingering(name) + "time.sleep(120)", LINE))
    wait_for(lambda: processes_named(name), "the script to start")
    project.do("cancel")
    wait_for(lambda: not processes_named(name), "the script to end", 10)
    assert own.poll() is None


@pytest.mark.parametrize(
    ("code", "setting", "limit", "body"),
    [
        ("time", "RUN_SECONDS", 1, "pass"),
        ("memory", "RUN_MEMORY_MB", 60, "held = b'x' * (100 << 20)"),
        ("processes", "RUN_PROCESSES", 5, "all(os.fork() for _ in range(12))"),
        ("output", "RUN_OUTPUT_MB", 1, "print('x' * (3 << 20))"),
        ("disk", "RUN_DISK_MB", 2, "[open(f'part{n}', 'wb').write(b'x' * (1 << 20)) for n in range(6)]"),
    ],
    ids=["time", "memory", "processes", "output", "disk"],
)
def test_each_cap_stops_the_run_and_is_named(bench: Bench, code: str, setting: str, limit: int, body: str) -> None:
    answer, log = bench.run(f"import time\n{body}\ntime.sleep(60)", **{setting: limit})
    assert codes(answer) == {code} and f"{code} limit of {limit}" in said(answer)
    assert len(log) <= 1 << 20


def test_multiprocessing_works_inside(bench: Bench) -> None:
    body = """
        import concurrent.futures, multiprocessing
        if __name__ == "__main__":
            for method in "fork", "spawn":
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(method, pool.map(abs, [-1, -2]))
            with concurrent.futures.ProcessPoolExecutor(2) as pool:
                print("futures", list(pool.map(abs, [-1, -2])))
    """
    assert bench.run(body)[1] == "fork [1, 2]\nspawn [1, 2]\nfutures [1, 2]\n"


def test_numpy_scipy_and_matplotlib_work_inside(bench: Bench) -> None:
    if not bench.can_run(bench.workspace.env["WARRANT_PYTHON"], "-c", "import numpy"):
        pytest.skip("this user can run no Python that has the packages; set WARRANT_PYTHON to one outside /root")
    body = """
        import matplotlib.pyplot as plt, numpy, scipy.linalg
        print(scipy.linalg.solve(2 * numpy.eye(2), [2, 4]))
        plt.plot([1, 2]); plt.xlabel(r"$\\tau$ (µm)"); plt.savefig("figure.pdf")
    """
    assert bench.run(body)[1] == "[1. 2.]\n"
    assert (bench.project.folder / "experiments/E1/runs/1/main/figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_tex_is_confined_too(warrant: Workspace, sandbox: str) -> None:
    """A stand-in for pdflatex on PATH tries what TeX itself could be made to."""
    canary = warrant.write("home/canary.txt", CANARY)
    said_by_tex = f'echo "! Saw [$(cat {canary})] [$WARRANT_MODEL_KEY] and no more."'
    stand_in = f"#!/bin/sh\necho x >> {canary}\n{said_by_tex} | tee main.log\nexit 1\n"
    warrant.write("tex/bin/pdflatex", stand_in).chmod(0o755)
    path = f"{warrant.root}/tex/bin:{warrant.env['PATH']}"
    settings = {"PATH": path, "WARRANT_SANDBOX": sandbox, "WARRANT_MODEL_KEY": CANARY}
    error = warrant.new().do("render", code=1, env=settings)["error"]
    if "namespace" in error:
        pytest.skip("this machine refuses bubblewrap its namespaces")
    assert "Saw [] []" in error and canary.read_text() == CANARY


def test_a_sandbox_that_does_not_work_runs_nothing(warrant: Workspace) -> None:
    project, trace = warrant.new(), warrant.root / "ran"
    files = experiment_files(project, f"open('{trace}', 'w')", LINE)
    warrant.write("bin/bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
    settings = {"WARRANT_SANDBOX": "bubblewrap", "PATH": f"{warrant.root}/bin:{warrant.env['PATH']}"}
    answer = project.do("experiment", *files, code=1, env=settings)
    assert "bubblewrap" in str(answer) and not trace.exists()
