"""A model that works as the role prompts ask, on a study with many papers and experiments.

Each reply depends on its request alone, and knows nothing of lanes. The study has one experiment for each of `CURVES`
that its question names, and one note and one claim for each paper.
"""

import re

from .model import Turn, agreeable
from .replies import Answer, Call, call, finish
from .slab import script
from .study import word
from .workspace import Project, Workspace

CURVES = ["quadratic", "cubic", "quartic", "quintic", "sextic", "septic"]
SCALE = "data/scale.csv"
"""The experiments read this file if the project has it."""
CLAIMS_PER_STAGE = 3
CLAIMS_PER_PARAGRAPH = 6
RESEARCH = [
    "literature_search",
    "analyze_result",
    "run_experiment",
    "code_experiment",
    "experiment_design",
    "hypothesis",
]
INTEGRATE = """
cells, power = params["cells"], params["power"]
area = sum(((cell + 0.5) / cells) ** power for cell in range(cells)) / cells
report(area={"value": scale * area, "label": "Area"}, exact={"value": scale / (power + 1), "label": "Exact area"})
"""


def finding(number: int) -> str:
    return f"The {word(number)} coating lowers the emission of a heated surface."


def paper(number: int) -> str:
    return f"Report {word(number)}\n\n{finding(number)} The {word(number)} samples aged well in dry air.\n"


def question(experiments: int) -> str:
    curves = f" How well does the midpoint rule integrate these curves: {', '.join(CURVES[:experiments])}?"
    return "What lowers the emission of a surface?" + (curves if experiments else "")


def new_study(warrant: Workspace, papers: int, experiments: int = 0, lanes: int = 8, **budgets: object) -> Project:
    project = warrant.new("Surfaces", question(experiments), parallel_stages=lanes, **budgets)
    if papers:
        project.do("attach", *(warrant.write(f"papers/{number}.txt", paper(number)) for number in range(papers)))
    return project


def first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else ""


def part(turn: Turn, title: str) -> str:
    """The brief's text under a heading."""
    return turn.brief.partition(f"\n# {title}\n")[2].split("\n# ")[0]


def curve_in(text: str) -> str:
    return first(f"({'|'.join(CURVES)})", text)


def unread(turn: Turn) -> int:
    return int(first(r"\((\d+) unread\)", turn.brief) or 0)


def due(turn: Turn, done: str = "") -> str:
    """The phase whose work is due, once this stage has seen to the phase `done`."""
    waiting = first(r"Phases with work waiting: ([^.]*)", turn.brief).split(", ")
    return next((phase for phase in RESEARCH if phase in waiting and phase != done), "draft_paper")


def plan(turn: Turn) -> Answer:
    if turn.task.startswith("Reflect"):
        return [call("edit_plan", course="on_track"), finish(due(turn))]
    curves = [curve for curve in CURVES if curve in turn.system and curve not in turn.brief]
    if not curves:
        return finish(due(turn), ready_to_close=is_written(turn))
    tasks = [{"role": "theorist", "task": f"State a hypothesis on the {curve} curve."} for curve in curves]
    return [call("edit_plan", add=tasks), finish("literature_search" if unread(turn) else "hypothesis")]


def read(turn: Turn) -> Answer:
    source = first(r"\b(S\d+)", turn.task)
    if not source:
        return finish(due(turn, "literature_search"), "The notes hold all that the library has.")
    if not turn.step:
        return call("read_source", source=source)
    calls = []
    if turn.step == 1 and (quote := first(r"\n\n([A-Z][^.]+\.)", turn.result)):
        calls.append(call("take_notes", notes=[{"source": source, "quote": quote, "note": "The main finding."}]))
    if " is next.]" in turn.result:
        return [*calls, call("read_source", source=source)]
    fills_a_stage = int(source[1:]) % CLAIMS_PER_STAGE == 0
    following = "analyze_result" if fills_a_stage or unread(turn) <= 1 else "literature_search"
    return [*calls, finish(following, f"{source} is read.")]


def hypothesise(turn: Turn) -> Answer:
    curve = curve_in(turn.task)
    if not curve or turn.step:
        return finish(due(turn, "hypothesis"), "Each part of the question has its hypothesis.")
    statement = f"The midpoint rule finds the area under the {curve} curve."
    return [call("record_hypothesis", statement=statement, refuted_if="It misses it."), finish("experiment_design")]


def design(turn: Turn) -> Answer:
    hypothesis = first(r"\b(H\d+)", turn.task)
    curve = curve_in(first(rf"^{hypothesis} (.*)", part(turn, "Hypotheses")))
    if not curve or turn.step:
        return finish(due(turn, "experiment_design"))
    designed = call(
        "record_design",
        title=f"Area under the {curve} curve",
        hypothesis=hypothesis,
        plan="Sum the midpoints, and report area and exact.",
        params={"cells": 50, "power": 2.0 + CURVES.index(curve)},
        checks=["abs(area - exact) < 0.01"],
        inputs=[SCALE] if SCALE in turn.brief else [],
    )
    return [designed, finish("code_experiment")]


def code(turn: Turn) -> Answer:
    if turn.step:
        return finish("run_experiment", "The trial passes its checks.")
    scale = f'float(open("{SCALE}").read())' if SCALE in part(turn, "Experiments in full") else "1.0"
    return call("write_script", experiment=first(r"\b(E\d+)", turn.task), code=script(f"scale = {scale}{INTEGRATE}"))


def claim_from(source: str, quote: str) -> Call:
    text = f"Earlier work reports that {quote[0].lower()}{quote[1:]}"
    return call("record_claim", kind="paper_claim", text=text, quotes=[{"source": source, "quote": quote}])


def analyse(turn: Turn) -> Answer:
    experiment = first(r"\b(E\d+)", turn.task)
    notes = re.findall(r'^N\d+ .* \| (S\d+), .*?: "(.*)"$', part(turn, "Notes that no claim uses yet"), re.MULTILINE)
    if turn.step or not (experiment or notes):
        return finish("analyze_result" if len(notes) > CLAIMS_PER_STAGE else due(turn, "analyze_result"))
    if not experiment:
        return [claim_from(source, quote) for source, quote in notes[:CLAIMS_PER_STAGE]]
    curve = curve_in(part(turn, "Experiments in full"))
    text = f"The midpoint rule gives an area of {{{{{experiment}.area}}}} under the {curve} curve."
    return call("record_claim", kind="paper_claim", text=text)


def unwritten(turn: Turn) -> set[str]:
    return set(first(r"Sections not yet written: ([^.]*)", turn.brief).split(", ")) - {"none"}


def is_written(turn: Turn) -> bool:
    return not unwritten(turn)


def write(turn: Turn) -> Answer:
    section = first(r"the (\w+) section", turn.task) or "results"
    if turn.step:
        return finish("draft_paper" if unwritten(turn) - {section} else "claim_audit", f"The {section} stands.")
    if section == "front":
        return call("write_section", section=section, blocks=[{"kind": "title", "text": "Coatings and curves"}])
    claims = re.findall(r"^(C\d+) \(supported", part(turn, "Claims"), re.MULTILINE)
    groups = [claims[start : start + CLAIMS_PER_PARAGRAPH] for start in range(0, len(claims), CLAIMS_PER_PARAGRAPH)]
    texts = [f"The evidence bears on the question [{', '.join(group)}]." for group in groups]
    blocks = [{"kind": "paragraph", "text": text} for text in (texts if section == "results" else texts[:1])]
    return call("write_section", section=section, blocks=blocks)


ROLES = {
    "planner": plan,
    "deep-reader": read,
    "theorist": hypothesise,
    "designer": design,
    "coder": code,
    "analyst": analyse,
    "paper-writer": write,
    "auditor": agreeable,
    "surveyor": agreeable,
}


def reply(turn: Turn) -> Answer:
    if turn.role in ROLES:
        return ROLES[turn.role](turn)
    return finish(due(turn), "I find nothing to add.", ready_to_close=is_written(turn))
