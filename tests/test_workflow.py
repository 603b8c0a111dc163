"""The example workflow's own shell lines, in a repository whose remote is a folder."""

import re
import subprocess
import textwrap

import pytest

from support.model import ScriptedModel
from support.workspace import BINARY, ROOT, Workspace


def lines_of(step: str) -> str:
    workflow = (ROOT / "docs/examples/resume.yml").read_text()
    found = re.search(rf"- name: {step}.*?run: \|?(.*?)(?=\n +- name:|\Z)", workflow, re.DOTALL)
    assert found, step
    return textwrap.dedent(found[1])


@pytest.mark.parametrize("ignored", ["projects/.cache", ""])
def test_the_workflow_commits_and_pushes_the_run(warrant: Workspace, model: ScriptedModel, ignored: str) -> None:
    project = warrant.new(max_stages=3)
    (warrant.root / "bin").mkdir()
    (warrant.root / "bin/warrant").symlink_to(BINARY)
    environment = warrant.environment({"ID": project.id, "PATH": f"{warrant.root}/bin:{warrant.env['PATH']}"})

    def shell(lines: str) -> str:
        command = ["bash", "-e", "-c", lines]
        done = subprocess.run(command, cwd=warrant.root, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    warrant.write(".gitignore", ignored)
    warrant.write("projects/.cache/reply.json", "{}")
    shell("git init; git init --bare remote; git remote add origin remote; git config push.default current")
    shell(lines_of("Run for"))
    for _ in range(2):
        shell(lines_of("Commit the project"))
    assert shell("git -C remote log --all --format=%s") == "Continue the study\n"
    shell("git clone remote clone")
    assert not (warrant.root / "clone/projects/.cache").exists()
    assert project.do("status", env={"WARRANT_PROJECTS": str(warrant.root / "clone/projects")})["stage"] == 3
