"""The same work in one lane and in eight, with a model that takes its time."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from support import investigator
from support.model import ScriptedModel, Turn
from support.replies import Answer
from support.turnstile import Turnstile
from support.workspace import Project

from .bench import LONGEST_COMMAND_SECONDS, Bench
from .figure import Figure, moment

LANES = 8
SECONDS_PER_CALL = 0.5
PAPERS = 100
EXPERIMENTS = 6
PAPERS_OF_STUDY = 3


@dataclass
class Span:
    """The ledger's rows from the start of a run to the end of the work that is timed."""

    rows: list[Any]

    def events(self, kind: str) -> list[Any]:
        return [row["event"][kind] for row in self.rows if kind in row["event"]]

    @property
    def seconds(self) -> float:
        return moment(self.rows[-1]["at"]) - moment(self.rows[0]["at"])

    @property
    def tokens(self) -> int:
        return sum(sum(call["usage"].values()) for call in self.events("model_call"))

    def __str__(self) -> str:
        calls, stages = len(self.events("model_call")), len(self.events("stage"))
        in_flight = calls * SECONDS_PER_CALL / self.seconds
        return f"{stages} stages, {calls} calls, {self.tokens:,} tokens; {in_flight:.1f} calls in flight on average"


def slow_reply(turn: Turn) -> Answer:
    time.sleep(SECONDS_PER_CALL)
    return investigator.reply(turn)


def completed(bench: Bench, name: str, papers: int, experiments: int, lanes: int) -> Project:
    workspace = bench.workspace(f"{name}-in-{lanes}")
    with closing(ScriptedModel()) as model:
        model.otherwise = slow_reply
        workspace.env |= model.settings
        project = workspace.new("Surfaces", investigator.question(experiments), parallel_stages=lanes, max_usd=1_000)
        project.do("attach", *map(bench.paper, range(papers)))
        status = workspace.json("run", project, seconds=LONGEST_COMMAND_SECONDS)
    wanted = {"status": "complete", "wasted_stages": 0, "supported_claims": papers + experiments}
    assert status.items() >= wanted.items(), status
    return project


def work_of(project: Project) -> dict[str, object]:
    """What two runs must agree on, whatever IDs they gave out."""
    return {
        "pages": {(read["source"], read["page"]) for read in project.changes("read")},
        "notes": Counter(note["passage"]["text"] for note in project.changes("note")),
        "claims": Counter(claim["text"] for claim in project.do("claims")),
        "runs": len(project.changes("attempt")),
        "sections": {change["section"] for change in project.changes("section")},
    }


def judges_a_claim(row: Any) -> bool:
    changes = row["event"].get("stage", {}).get("changes", [])
    return any("claim" in change["judged"]["subject"] for change in changes if "judged" in change)


def whole_run(project: Project) -> Span:
    rows = project.rows()
    return Span(rows[next(place for place, row in enumerate(rows) if "status" in row["event"]) :])


def until_claims_are_judged(project: Project) -> Span:
    rows = whole_run(project).rows
    return Span(rows[: max(place for place, row in enumerate(rows) if judges_a_claim(row)) + 1])


def both_ways(bench: Bench, name: str, papers: int, experiments: int) -> list[Project]:
    alone, together = (completed(bench, name, papers, experiments, lanes) for lanes in (1, LANES))
    assert work_of(alone) == work_of(together), f"the runs of the {name} did different work"
    return [alone, together]


def lanes(bench: Bench) -> Iterator[Figure]:
    """With a model that takes half a second a call, one lane and then eight read 100 generated papers, claim from
    each and audit the claims, and take a study of 6 experiments and 3 papers to `complete`. Each is timed by its
    ledger, from the start to the last claim's verdict or to the close, and both runs must have done the same work."""
    papers = bench.sized(PAPERS)
    alone, together = map(until_claims_are_judged, both_ways(bench, "review", papers, 0))
    yield Figure(f"{papers} papers, 1 lane", alone.seconds, "s", note=str(alone))
    yield Figure(f"{papers} papers, {LANES} lanes", together.seconds, "s", note=str(together))
    yield Figure("papers: speed-up", alone.seconds / together.seconds, "x", (">=", 6))
    yield Figure(f"papers: tokens, {LANES} lanes / 1", together.tokens / alone.tokens, "x")

    # The study is small already, so it keeps its size at every scale.
    alone, together = map(whole_run, both_ways(bench, "study", PAPERS_OF_STUDY, EXPERIMENTS))
    yield Figure(f"{EXPERIMENTS} experiments, 1 lane", alone.seconds, "s", note=str(alone))
    yield Figure(f"{EXPERIMENTS} experiments, {LANES} lanes", together.seconds, "s", note=str(together))
    yield Figure("study: speed-up", alone.seconds / together.seconds, "x", (">=", 3))
    yield Figure(f"study: tokens, {LANES} lanes / 1", together.tokens / alone.tokens, "x", ("<=", 1.1))


def stopping(bench: Bench) -> Iterator[Figure]:
    """Eight readers wait for a model that never answers. Pause and cancel are timed from the request until every
    call has been given up and charged."""
    for command in ("pause", "cancel"):
        workspace = bench.workspace(command)
        with closing(ScriptedModel()) as model:
            model.otherwise = turnstile = Turnstile(investigator.reply)
            workspace.env |= model.settings
            project, lab = investigator.new_study(workspace, papers=2 * LANES, lanes=LANES), workspace.serve()
            turnstile.hold("deep-reader")
            lab.control(project, "start")
            turnstile.wait_for(LANES)
            began = time.perf_counter()
            lab.control(project, command)
            while lab.status(project)["model_calls"] < len(model.turns) and time.perf_counter() - began < 30:
                time.sleep(0.005)
            yield Figure(f"{command} with {LANES} calls in flight", time.perf_counter() - began, "s", ("<=", 2))
            turnstile.open()
            lab.stop()
