"""A model that takes a small study from its source to a closed paper. Each reply depends on its request alone."""

import re

from .model import Turn, agreeable
from .replies import Answer, call, finish
from .workspace import Project, Workspace

QUOTE = "The view factor between coaxial discs falls as their separation grows."
SOURCE = f"Exchange between coaxial discs\n\n{QUOTE} Reciprocity relates the exchange in both directions.\n"
CLAIM = call(
    "record_claim",
    kind="paper_claim",
    text="The view factor of coaxial discs falls with their separation.",
    quotes=[{"source": "S1", "quote": QUOTE}],
)
NOTE = call("take_notes", notes=[{"source": "S1", "quote": QUOTE, "note": "Separation weakens the exchange."}])
HYPOTHESIS = call("record_hypothesis", statement="The midpoint rule finds the area.", refuted_if="It misses the area.")
DESIGN = call(
    "record_design",
    title="Area under a parabola",
    hypothesis="H1",
    plan="Sum midpoints, and report area.",
    params={"cells": 50, "width": 1.0},
    checks=["abs(area - 0.3333) < 0.01"],
)
SCRIPT = """\
import json
import time

params = json.load(open("params.json"))
step = params["width"] / params["cells"]
area = sum(((cell + 0.5) * step) ** 2 * step for cell in range(params["cells"]))
time.sleep(0)
json.dump({"measurements": {"area": {"value": area, "label": "area"}}}, open("results.json", "w"))
"""
RESULT = call("record_claim", kind="paper_claim", text="The midpoint rule gives an area of {{E1.area}}.")


def write(turn: Turn) -> Answer:
    found = re.search(r"the (\w+) section", turn.task)
    section = found[1] if found else "results"
    claims = sorted(set(re.findall(r"^(C\d+) \(supported", turn.brief, re.MULTILINE)))
    text = f"Separation governs the exchange between the discs [{', '.join(claims)}]."
    block = (
        {"kind": "title", "text": "Exchange between discs"}
        if section == "front"
        else {"kind": "paragraph", "text": text}
    )
    return [call("write_section", section=section, blocks=[block]), finish("draft_paper", ready_to_close=True)]


def review(turn: Turn) -> Answer:
    """A study of the literature alone."""
    if turn.role == "deep-reader":
        # On a second visit the note is refused as a duplicate.
        steps = [call("read_source", source="S1", page=1)], [NOTE, finish("analyze_result")], [finish("analyze_result")]
        return steps[min(turn.step, 2)]
    if turn.role == "analyst" and not turn.step:
        return [CLAIM, finish("draft_paper")]
    if turn.role == "paper-writer" and not turn.step:
        return write(turn)
    if turn.role in ("auditor", "surveyor"):
        return agreeable(turn)
    is_begun = "supported claims 0" not in turn.brief
    return finish("draft_paper" if is_begun else "literature_search", ready_to_close=is_begun)


def experimental(turn: Turn) -> Answer:
    """A study with one experiment."""
    replies: dict[str, Answer] = {
        "theorist": [HYPOTHESIS, finish("experiment_design")],
        "designer": [DESIGN, finish("code_experiment")],
        "coder": [call("write_script", experiment="E1", code=SCRIPT), finish("run_experiment")],
        "analyst": [RESULT, finish("draft_paper")],
    }
    if turn.role == "planner" and "experiments 0" in turn.brief:
        return finish("hypothesis")
    return replies[turn.role] if turn.role in replies and not turn.step else review(turn)


def with_source(warrant: Workspace, **budgets: object) -> Project:
    project = warrant.new("A study", "How do two discs exchange heat?", **budgets)
    project.attach("discs.txt", SOURCE)
    return project


def plan(project: Project, *tasks: str) -> None:
    """Adds tasks, each as `(role) what to do`, as a user does in an editor."""
    with (project.folder / "implementation-plan.md").open("a") as file:
        file.writelines(f"- [ ] {task}\n" for task in tasks)


def word(number: int) -> str:
    """A word of its own for each number, for text that must be new and hold no digits."""
    return "".join("bdfgklmnpr"[int(digit)] + "a" for digit in f"{number:04}")
