"""`warrant ralph`, with a shell script as the agent and, under --long, with the real ones."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import namespace
from support.model import ScriptedModel, Turn
from support.replies import Answer, Reply, call
from support.waiting import wait_for
from support.workspace import Workspace

OPEN = "---\nstatus: open\n---\n\nThe garden is weeded.\n"
CLOSE = "sed -i 's/status: open/status: closed/' goal.md"


def agent(warrant: Workspace, *iterations: str) -> None:
    """Installs a `claude` and a `codex` that note their calls and run one command each iteration; the last repeats."""
    cases = "".join(f"{number}) {command};;\n" for number, command in enumerate(iterations, 1))
    script = f"""#!/bin/sh
calls={warrant.root}/calls
mkdir -p $calls
number=$(($(ls $calls | wc -l) + 1))
(pwd; printf '%s\\n' "$0" "$@"; cat - .ralph/*.prompt) >$calls/$number 2>/dev/null
case $number in {cases} *) {iterations[-1]};; esac
"""
    for name in ["claude", "codex"]:
        warrant.write(f"bin/{name}", script).chmod(0o755)
    warrant.env["PATH"] = f"{warrant.root}/bin:{warrant.env['PATH']}"


def calls(warrant: Workspace) -> list[str]:
    return [path.read_text() for path in sorted(warrant.root.glob("calls/*"))]


@pytest.fixture
def goal(warrant: Workspace) -> Path:
    return warrant.write("garden/goal.md", OPEN)


@pytest.fixture
def tmux(warrant: Workspace) -> Iterator[None]:
    """A tmux server of the test's own, in a folder whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        warrant.env["TMUX_TMPDIR"] = folder
        yield
        subprocess.run(["tmux", "kill-server"], env=warrant.env, capture_output=True, check=False)


def test_only_an_open_constitution_is_launched(warrant: Workspace, goal: Path) -> None:
    agent(warrant, "true")
    for text in ["---\nstatus: closed\n---\n", "---\nstatus: opening\n---\n", "status: open\n", ""]:
        goal.write_text(text)
        assert "status" in warrant.run("ralph", goal, "--foreground", code=1).err
    assert not calls(warrant)
    for text in [OPEN, '---\r\nstatus: "Active"\r\n---\r\n', "---\ntitle: x\nstatus: 'OPEN'\n---\n"]:
        goal.write_bytes(text.encode())
        assert warrant.json("ralph", goal, "--foreground", "--max-iterations", 1)["iterations"] == 1


@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_only_an_iteration_that_changed_nothing_closes(warrant: Workspace, goal: Path, backend: str) -> None:
    agent(warrant, "echo 'The path is swept.' >>goal.md", f"touch weeds.txt; {CLOSE}", CLOSE)
    ended = warrant.json("ralph", goal, "--foreground", "--backend", backend, "--", "--model", "two words")
    assert (ended["status"], ended["iterations"]) == ("closed", 3) and "Reopened" in Path(ended["log"]).read_text()
    assert ["path is swept" in made for made in calls(warrant)] == [False, True, True]
    for made in calls(warrant):
        assert made.startswith(f"{goal.parent}\n{warrant.root}/bin/{backend}\n") and "\n--model\ntwo words\n" in made
        assert "garden is weeded" in made and "Survey" in made and "dangerously" not in made and "bypass" not in made


def test_five_failures_in_a_row_end_the_loop(warrant: Workspace, goal: Path) -> None:
    agent(warrant, "exit 1", "true", "exit 1")
    assert "5 iterations" in warrant.run("ralph", goal, "--foreground", "--backoff", 0, code=1).err
    assert len(calls(warrant)) == 7


def test_a_failure_is_followed_by_a_wait_and_cannot_close(warrant: Workspace, goal: Path) -> None:
    agent(warrant, f"{CLOSE}; exit 1", CLOSE)
    began = time.monotonic()
    assert warrant.json("ralph", goal, "--foreground", "--backoff", 1)["iterations"] == 2
    assert time.monotonic() - began >= 1


@pytest.mark.usefixtures("tmux")
def test_a_loop_detaches_once_for_each_file(warrant: Workspace, goal: Path) -> None:
    agent(warrant, f"until [ -e {warrant.root}/go ]; do sleep 0.1; done; {CLOSE}")
    namesake = warrant.write("elsewhere/garden/goal.md", OPEN)
    assert "tmux attach -t ralph-garden-goal\n" in warrant.run("ralph", goal).out
    again = warrant.json("ralph", goal)
    assert (again["started"], again["attach"]) == (False, "tmux attach -t ralph-garden-goal")
    wait_for(lambda: calls(warrant))
    other = warrant.json("ralph", namesake)
    assert other["started"] and other["session"] != again["session"]
    warrant.write("go", "")
    wait_for(lambda: all("closed" in path.read_text() for path in (goal, namesake)), "both loops to close")
    assert len(calls(warrant)) == 2


def test_new_drafts_a_constitution_and_replaces_nothing(warrant: Workspace, goal: Path) -> None:
    agent(warrant, "true")
    assert warrant.json("ralph", "new", "port.md", "--goal", "The parser passes.")["created"]
    assert "The parser passes." in (warrant.root / "port.md").read_text()
    assert "draft" in warrant.run("ralph", "port.md", code=1).err
    assert not warrant.json("ralph", "new", goal)["created"] and goal.read_text() == OPEN


@pytest.mark.long
@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_the_real_agents_work_then_close_cold(
    warrant: Workspace, model: ScriptedModel, goal: Path, backend: str, request: pytest.FixtureRequest, tmp_path: Path
) -> None:
    if not namespace.enter(request, tmp_path):
        return

    def answer(turn: Turn) -> Answer:
        if turn.step or "garden is weeded" not in json.dumps(turn.body):
            return Reply(text="Done.")
        command = f"touch weeds.txt && {CLOSE}"
        return call("Bash", command=command) if backend == "claude" else call("exec_command", cmd=command)

    model.otherwise = answer
    warrant.env |= {"ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_API_KEY": "dummy", "MOCK_KEY": "dummy"}
    provider = f'model_providers.mock={{name="mock",base_url="{model.url}",env_key="MOCK_KEY",wire_api="responses"}}'
    flags = {"claude": ["--allowedTools", "Bash"], "codex": ["-c", provider, "-c", "model_provider=mock", "-m", "mock"]}
    ended = warrant.json(
        "ralph", goal, "--foreground", "--backend", backend, "--max-iterations", 3, "--", *flags[backend]
    )
    assert (ended["status"], ended["iterations"]) == ("closed", 2), Path(ended["log"]).read_text()
    assert sum(not turn.step and "garden is weeded" in turn.system for turn in model.turns) == 2
