"""What must hold of a ledger however its stages overlapped, were cut off or met the user. Read without Warrant."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from .workspace import Project

# The field that makes a record the one it is, for each kind of change that gives out an ID.
IDENTITIES = {"note": "passage", "hypothesis": "statement", "designed": "title", "claim": "offer", "block": "content"}


@dataclass
class Span:
    """A stage that called the model beside others: the row that it began from, and the row that committed it."""

    number: int
    role: str
    base: int
    commit: int
    writes: set[str]

    def overlaps(self, other: "Span") -> bool:
        return self.base < other.commit and other.base < self.commit


def written_by(role: str, changes: list[Any]) -> set[str]:
    kind, field = {
        "deep-reader": ("read", "source"),
        "coder": ("script", "experiment"),
        "paper-writer": ("section", "section"),
        "auditor": ("judged", "subject"),
    }.get(role, ("", ""))
    return {str(change[kind][field]) for change in changes if kind in change}


def spans(project: Project) -> list[Span]:
    bases, found = {}, []
    for row in project.rows():
        if start := row["event"].get("model_call", {}).get("start"):
            bases[row["event"]["model_call"]["stage"]] = start["base_row"]
        if stage := row["event"].get("stage"):
            number, role = stage["record"]["number"], stage["record"]["assignment"]["task"]["role"]
            if number in bases and role:
                found.append(Span(number, role, bases[number], row["row"], written_by(role, stage["changes"])))
    return found


def assert_lanes_kept_apart(project: Project) -> None:
    for one, other in combinations(spans(project), 2):
        if one.overlaps(other):
            assert not one.writes & other.writes, f"{one} and {other} wrote the same thing at once"
            assert "surveyor" not in (one.role, other.role), f"{one} and {other}: a survey did not run alone"


def assert_ids_are_unique(project: Project) -> None:
    numbers = [stage["number"] for stage in project.stages()]
    assert len(set(numbers)) == len(numbers) == project.status()["stage"]
    for kind, field in IDENTITIES.items():
        meanings = defaultdict(set)
        for record in project.changes(kind):
            meanings[record["id"]].add(str(record[field]))
        assert not {name: found for name, found in meanings.items() if len(found) > 1}


def assert_each_reply_was_used_once(project: Project) -> None:
    """A stage that began again and asked anything anew has more tool calls on record than it made."""
    bought = Counter[int]()
    for charge in project.events("model_call"):
        if charge["reply"] and charge["stage"]:
            bought[charge["stage"]] += len(charge["reply"]["calls"])
    used = Counter({stage["number"]: stage["tool_calls"] for stage in project.stages()})
    assert not bought - used, f"tool calls that were bought and not used, by stage: {dict(bought - used)}"


def assert_sound(project: Project) -> None:
    report = project.do("verify", code=None)
    assert report["ok"], report
    assert_ids_are_unique(project)
    assert_lanes_kept_apart(project)
