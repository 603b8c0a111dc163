"""What a user changes mid-run reaches the next stage and the ledger."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from support import study
from support.lab import PROJECTS, Lab
from support.model import ScriptedModel, Step, Turn, judge
from support.replies import Answer, call, finish
from support.waiting import wait_for
from support.workspace import Workspace, flag


def meanwhile(action: Callable[[], object], answer: Answer) -> Step:
    """The user acts while the model thinks."""

    def step(turn: Turn) -> Answer:
        action()
        return answer

    return step


def test_a_note_reaches_the_next_stage_once(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    model.upcoming = [meanwhile(lambda: project.do("note", "Mind the rim."), finish())]
    project.run(3)
    assert ["Mind the rim." in turn.brief for turn in model.turns] == [False, True, False]
    assert project.changes("user_note") == ["Mind the rim."]


def test_the_users_edit_of_the_plan_survives_the_planners(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    replan = [call("edit_plan", add=[{"role": "scout", "task": "Look."}]), finish("hypothesis")]
    model.upcoming = [meanwhile(lambda: study.plan(project, "(theorist) Consider the rim."), replan)]
    project.run(2)
    assert model.turns[1].task == "Consider the rim."
    assert "- [x] (theorist) Consider the rim.\n- [ ] (scout) Look." in project.read("implementation-plan.md")


def test_the_constitution_and_the_skills_it_names_are_in_every_brief(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new(question="Do rims matter?")
    for name in ["ray-tracing", "baking"]:
        (project.folder / f"skills/{name}.md").write_text(f"All about {name}.")
    edited = project.read("constitution.md").replace("## Skills\n", "## Skills\n\nray-tracing\n")
    model.upcoming = [meanwhile(lambda: (project.folder / "constitution.md").write_text(edited), finish("hypothesis"))]
    project.run(3)
    assert ["All about ray-tracing." in turn.system for turn in model.turns] == [False, True, True]
    assert all("Do rims matter?" in turn.system and "baking" not in turn.system for turn in model.turns)
    assert {"path": "constitution.md", "text": edited} in project.changes("text")


def test_the_linter_finds_steps_and_present_state(warrant: Workspace) -> None:
    project = warrant.new()
    before = project.do("lint")["problems"]
    with (project.folder / "constitution.md").open("a") as file:
        file.write("\n1. Run the solver.\n\nIt currently fails.\n")
    found = [problem["code"] for problem in project.do("lint")["problems"] if problem not in before]
    assert found == ["steps", "present_state"]


def test_an_edit_of_a_stale_text_is_refused(warrant: Workspace, lab: Lab) -> None:
    project, path = warrant.new(), "implementation-plan.md"
    edit = {"command": "edit", "path": path, "based_on": hashlib.sha256(project.read(path).encode()).hexdigest()}
    answers = [
        lab.post(f"{PROJECTS}/{project}/commands", edit | {"text": text}).status for text in ("One.\n", "Two.\n")
    ]
    assert answers == [200, 409] and project.read(path) == "One.\n"


def test_an_answer_reaches_later_stages(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    asking = [call("record_question", question="Which gas fills the gap?", for_user=True), finish()]
    model.upcoming = [asking, meanwhile(lambda: project.do("answer", "Q1", "Argon."), finish("hypothesis"))]
    project.run(3)
    assert "Argon." in model.turns[2].brief
    project.do("answer", "Q9", "Neon.", code=1)


def test_a_forced_phase_comes_next_and_once(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    model.upcoming = [meanwhile(lambda: project.do("force", "hypothesis"), finish())]
    project.run(3)
    assert [stage["role"] for stage in project.stages()] == ["planner", "theorist", "planner"]
    assert "user" in project.stages()[1]["overridden"]


def test_the_model_and_the_budget_change_mid_run(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    model.upcoming = [
        meanwhile(lambda: project.do("set", "--model", "compat/stronger"), finish()),
        meanwhile(lambda: project.do("set", "--max-tokens", 1), finish()),
    ]
    assert project.run()["status"] == "exhausted"
    assert [turn.body["model"] for turn in model.turns] == ["scripted", "stronger"]
    assert len(project.changes("options")) == 2


def test_an_experiment_can_wait_for_approval(warrant: Workspace, lab: Lab, model: ScriptedModel) -> None:
    model.otherwise = study.experimental
    project = warrant.new()
    project.do("set", "--approve-experiments", "true")
    lab.control(project, "start")
    log = project.folder / "logs/warrant.log"
    wait_for(lambda: log.exists() and "approve" in log.read_text().splitlines()[-1], "the loop to wait")
    assert lab.status(project)["status"] == "running" and not project.events("job_started")
    # As a restored backup would.
    Path(shutil.copy(project.folder / "ledger.jsonl", warrant.root / "copy")).replace(project.folder / "ledger.jsonl")
    lab.wait_until(project, "paused")
    project.do("approve", "E1")
    assert lab.control(project, "resume").status == 200
    wait_for(lambda: project.events("job_finished"), "the run")


def test_a_long_task_of_the_user_is_done_once(warrant: Workspace, model: ScriptedModel) -> None:
    project, task = warrant.new(), "Think about the rim. " * 50
    study.plan(project, f"(theorist) {task}")
    model.otherwise = lambda turn: finish("hypothesis")
    project.run(3)
    assert [turn.task for turn in model.turns].count(task.strip()) == 1


def test_a_complete_project_that_loses_a_claim_is_paused(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = study.review
    project = study.with_source(warrant)
    assert project.run()["status"] == "complete"
    assert project.do("set", "--author", "Ada Stone; Example University")["status"] == "complete"
    assert project.do("withdraw", "C1")["status"] == "paused"
    assert [claim["status"] for claim in project.do("claims")] == ["rejected"]


def test_accepted_text_outlives_a_refused_rewrite(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = study.review
    project = study.with_source(warrant)
    assert project.run()["status"] == "complete"
    rewrite = {"kind": "paragraph", "text": "Nothing else matters to the discs [C1]."}
    model.on("paper-writer", [call("write_section", section="abstract", blocks=[rewrite]), finish()])
    model.on("auditor", lambda turn: judge(turn, "overstated"))
    constitution = project.folder / "constitution.md"
    constitution.write_text(constitution.read_text().replace("status: closed", "status: open"))
    study.plan(project, "(paper-writer) Rewrite the abstract.")
    project.do("force", "draft_paper")
    project.run(2)
    project.do("render")
    abstract = project.read("paper/main.tex").split("{abstract}")[1]
    assert project.changes("judged")[-1]["verdict"]["finding"] == "overstated"
    assert "Separation governs" in abstract and "Nothing else" not in abstract


def test_a_phase_forced_during_a_forced_stage_is_still_owed(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new()
    project.do("force", "hypothesis")
    model.upcoming = [meanwhile(lambda: project.do("force", "render_paper"), finish())]
    project.run(2)
    assert [stage["phase"] for stage in project.stages()] == ["hypothesis", "render_paper"]


def test_settings_changed_at_once_are_all_kept(warrant: Workspace) -> None:
    project = warrant.new()
    wanted = {"max_usd": 1, "max_stages": 77, "stall_limit": 9, "max_tokens": 5000}
    commands = [warrant.spawn("set", project, flag(name), value) for name, value in wanted.items()]
    assert [command.wait() for command in commands] == [0] * 4
    assert project.status().items() >= wanted.items()


def test_notes_that_do_not_fit_wait_for_the_next_stage(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new(question="Why? " * 1000)
    for name in ("First", "Second"):
        project.do("note", f"{name} thought. " * 150)
    project.run(2, env={"WARRANT_MODEL_CONTEXT": "8192"})
    assert [("First" in turn.brief, "Second" in turn.brief) for turn in model.turns] == [(True, False), (False, True)]
    assert "The constitution and its skills have" in project.read("logs/warrant.log")
