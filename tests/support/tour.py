"""A study in which every role is asked, and the auditor with each of its tools."""

from . import study
from .model import ScriptedModel, Turn
from .replies import Answer, call, finish
from .workspace import ROOT, Workspace

ROLES = {prompt.stem for prompt in (ROOT / "templates/prompts").glob("*.md")}


def answer(turn: Turn) -> Answer:
    if "Look around" in turn.task:
        return finish(ready_to_close=True) if turn.step else call("show", what="plan")
    usual = study.experimental(turn)
    if isinstance(usual, list) and isinstance(usual[0].arguments, dict) and "results section" in turn.task:
        # Several paragraphs at once are judged together.
        [block] = usual[0].arguments["blocks"]
        usual[0].arguments["blocks"].append(block | {"text": f"In short: {block['text']}"})
    return usual


def tour(warrant: Workspace, model: ScriptedModel) -> list[Turn]:
    model.otherwise = answer
    project = study.with_source(warrant, stall_limit=0, parallel_stages=1)
    project.run(12)
    study.plan(project, *(f"({role}) Look around as {role}." for role in sorted(ROLES - {"auditor", "surveyor"})))
    assert project.run(80)["status"] == "complete"
    assert {turn.role for turn in model.turns} == ROLES
    return model.turns
