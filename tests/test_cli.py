"""The commands' names, JSON and exit statuses, on which users' scripts rely."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from support import study
from support.model import ScriptedModel
from support.pdf import make_pdf, pdf_text
from support.replies import Silence
from support.waiting import wait_for
from support.workspace import Workspace

COMMANDS = """serve setup doctor demo new run pause resume cancel list status attach request search
    experiment claim render verify export ralph"""
STATUS_FIELDS = {"id", "title", "status", "stage", "phase_counts", "spent_usd"}


def test_every_command_has_help(warrant: Workspace) -> None:
    for command in COMMANDS.split():
        assert f"Usage: warrant {command}" in warrant.run(command, "--help").out


@pytest.mark.parametrize(
    "line", ["frobnicate", "new", "status", "new --title T --max-stages many", "run x --stages -1", "--port 1 list"]
)
def test_wrong_usage_exits_with_2(warrant: Workspace, line: str) -> None:
    refused = warrant.run(*line.split(), code=2)
    assert refused.err and not refused.out


@pytest.mark.parametrize(
    "flags",
    [["--title", " "], ["--title", "x" * 301], ["--max-usd", "nan"], ["--min-stages", "9", "--max-stages", "3"]],
)
def test_a_refused_project_leaves_nothing(warrant: Workspace, flags: list[str]) -> None:
    assert warrant.run("new", *([] if "--title" in flags else ["--title", "T"]), *flags, code=1).err
    assert warrant.json("list") == []


def test_new_prints_the_id_alone_and_sets_the_journal_budget(warrant: Workspace) -> None:
    printed = warrant.run("new", "--title", "R&D: 50% of k_eff #1").out
    assert re.fullmatch(r"[\w-]+\n", printed)
    status = warrant.json("status", printed.strip())
    assert status.keys() >= STATUS_FIELDS
    assert (status["title"], status["status"], status["stage"]) == ("R&D: 50% of k_eff #1", "draft", 0)
    assert (status["min_stages"], status["max_stages"], len(status["phase_counts"])) == (1000, 5000, 10)
    assert warrant.json("list") == [status]


def test_only_an_exact_id_names_a_project(warrant: Workspace, model: ScriptedModel) -> None:
    first, second = warrant.new("twin"), warrant.new("twin")
    first.run(1)
    assert (first.status()["stage"], second.status()["stage"]) == (1, 0)
    for name in ["twin", first.id[:-1], first.id.upper(), f"../projects/{first.id}", ""]:
        refused = warrant.run("--json", "status", name, code=1)
        assert refused.err and "error" in refused.json


def test_flags_override_the_environment_which_overrides_the_file(warrant: Workspace) -> None:
    warrant.write("warrant.toml", 'projects = "by-file"\n')
    warrant.run("new", "--title", "a", env={"WARRANT_PROJECTS": ""})
    warrant.run("new", "--title", "b", env={"WARRANT_PROJECTS": "by-environment"})
    warrant.run("new", "--title", "c", "--projects", "by-flag", env={"WARRANT_PROJECTS": "by-environment"})
    for folder, title in [("by-file", "a"), ("by-environment", "b"), ("by-flag", "c")]:
        assert [project["title"] for project in warrant.json("list", "--projects", folder)] == [title]


@pytest.mark.parametrize("held", [False, True], ids=["alone", "held by a Lab"])
def test_the_commands_on_a_project(warrant: Workspace, held: bool) -> None:
    project = warrant.new()
    if held:
        assert (
            warrant.serve().post(f"/api/v1/projects/{project}/commands", {"command": "note", "text": "Hi"}).status
            == 200
        )
    request = project.do("request", "--title", "Exchange between coaxial discs")["id"]
    paper = warrant.write("paper.pdf", make_pdf("Exchange between coaxial discs", study.QUOTE * 9, "More text."))
    first, missing, again = project.do("attach", paper, "missing.pdf", paper, code=1)
    expected = {"source": "S1", "title": "Exchange between coaxial discs", "pages": 2, "has_text": True}
    assert first.items() >= (expected | {"duplicate": False, "request": request}).items()
    assert "missing.pdf" in missing["error"] and again["duplicate"]

    design = warrant.write("design.json", json.dumps({"params": {"cells": 50, "width": 1.0}, "checks": ["area < 1"]}))
    run = project.do("experiment", warrant.write("area.py", study.SCRIPT), "--design", design)
    assert (run["id"], run["sound"], run["reasons"]) == ("E1", True, [])
    assert run["measurements"]["area"]["value"] == pytest.approx(1 / 3, abs=1e-3)

    claim = project.do("claim", "--text", "The area is {{E1.area}}.")
    assert (claim["id"], claim["status"], claim["reasons"]) == ("C1", "candidate", []) and "0.333" in claim["text"]
    refused = project.do("claim", "--text", "The factor is 0.4.", "--source", "S1", "--quote", study.QUOTE, code=1)
    assert refused["status"] == "rejected" and refused["reasons"][0].keys() >= {"code", "message"}

    rendered = project.do("render")
    assert Path(rendered["pdf"]).read_bytes().startswith(b"%PDF") and rendered["pages"] >= 1
    project.do("export", "--out", "paper.zip")
    assert "main.tex" in zipfile.ZipFile(warrant.root / "paper.zip").namelist()
    assert project.do("verify").items() >= {"ok": True, "problems": []}.items()
    assert warrant.json("verify", project.folder)["ok"]


def test_commands_reach_a_project_that_run_holds(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = lambda turn: Silence()
    project = warrant.new()
    running = warrant.spawn("--json", "run", project)
    wait_for(lambda: model.turns)
    assert project.status()["status"] == "running"
    assert project.attach("discs.txt", study.SOURCE)["source"] == "S1"
    assert project.do("pause")["status"] == "paused"
    assert json.loads(running.communicate(timeout=30)[0])["status"] == "paused" and running.returncode == 0


def test_run_goes_through_the_lab_that_holds_the_project(warrant: Workspace, model: ScriptedModel) -> None:
    project, lab = warrant.new(), warrant.serve()
    lab.post(f"/api/v1/projects/{project}/commands", {"command": "note", "text": "Hi"})
    assert project.run(2)["stage"] == lab.status(project)["stage"] == 2


def test_run_reports_progress_and_counts_stages_from_where_it_stood(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    first = warrant.run("run", project, "--stages", 2, "--json")
    assert (first.json["status"], first.json["stage"]) == ("paused", 2) and "planner" in first.err
    status = project.run(1)
    assert status["stage"] == sum(status["phase_counts"].values()) == 3


def test_a_status_forbids_what_makes_no_sense(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    for command in ["pause", "resume"]:
        assert "draft" in project.do(command, code=1)["error"]
    assert project.do("cancel")["status"] == "cancelled"
    for command in ["run", "resume", "pause", "cancel"]:
        assert "cancelled" in project.do(command, code=1)["error"]
    assert project.do("render")["pages"] and project.do("verify")["ok"] and not model.turns


def test_nothing_runs_until_a_model_is_chosen(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    assert "WARRANT_MODEL" in project.run(code=1, env={"WARRANT_MODEL": ""})["error"]
    assert project.status()["status"] == "draft" and not model.turns


def test_missing_tex_is_named_before_any_spending(warrant: Workspace, model: ScriptedModel) -> None:
    programs = warrant.root / "bin"
    programs.mkdir()
    if bubblewrap := shutil.which("bwrap"):
        (programs / "bwrap").symlink_to(bubblewrap)
    without_tex = {"PATH": str(programs)}
    error = warrant.new().run(code=1, env=without_tex)["error"]
    assert "pdflatex" in error and "warrant setup" in error and not model.turns
    [tex] = [check for check in warrant.json("doctor", code=1, env=without_tex)["checks"] if check["name"] == "tex"]
    assert not tex["ok"] and tex["fix"]


def test_the_demo_needs_no_model_and_ends_in_a_paper(warrant: Workspace) -> None:
    assert warrant.json("doctor")["ok"]
    project = warrant.project(warrant.json("demo")["id"])
    assert project.status().items() >= {"status": "complete", "scripted": True, "spent_usd": 0}.items()
    assert "scripted" in pdf_text(project.folder / "paper/main.pdf").lower()
    assert "\\includegraphics" in project.read("paper/main.tex")
    assert re.search(r"^## C\d+", project.read("paper/unsupported-claims.md"), re.MULTILINE)
    assert project.do("verify")["ok"]
