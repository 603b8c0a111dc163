"""What the parts share: sizes, the instant model, workspaces and the long project."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from support.workspace import Project, Workspace

from .model import InstantModel
from .papers import paper_text
from .researcher import STAGES_PER_PAPER

LONG_STAGES = 5_000
FEWEST_STAGES = 50
LONGEST_COMMAND_SECONDS = 3_600
FILES_PER_COMMAND = 200


@dataclass
class LongRun:
    project: Project
    status: Any
    requests: list[bytes]
    """A sample of what it asked the model."""


class Bench:
    def __init__(self, root: Path, scale: float, pdfs: Path | None) -> None:
        self.root, self.scale, self.pdfs = root, scale, pdfs
        self.stages = self.sized(LONG_STAGES, least=FEWEST_STAGES)
        self.workspaces: list[Workspace] = []
        for name in ("cache", "papers"):
            (root / name).mkdir(parents=True)
        self.model = InstantModel()

    def sized(self, full: int, least: int = 1) -> int:
        return max(round(full * self.scale), least)

    def workspace(self, name: str) -> Workspace:
        workspace = Workspace(self.root / name, self.root / "cache")
        workspace.env |= self.model.settings
        self.workspaces.append(workspace)
        return workspace

    def paper(self, number: int) -> Path:
        path = self.root / "papers" / f"{number}.txt"
        if not path.exists():
            path.write_text(paper_text(number))
        return path

    def study(self, workspace: Workspace, papers: int) -> Project:
        """A project with that many generated papers, and budgets that no part reaches."""
        project = workspace.new("Radiation", "How do surfaces exchange heat?", max_stages=1_000_000, max_usd=1_000_000)
        for start in range(0, papers, FILES_PER_COMMAND):
            project.do("attach", *map(self.paper, range(start, papers)[:FILES_PER_COMMAND]))
        return project

    def study_for(self, workspace: Workspace, stages: int) -> Project:
        """A project with enough to read for that many stages."""
        return self.study(workspace, stages // STAGES_PER_PAPER + 1)

    @cached_property
    def long_run(self) -> LongRun:
        project = self.study_for(self.workspace("long"), self.stages)
        self.model.take_sample()
        return LongRun(project, advance(project, self.stages), self.model.take_sample())

    def close(self) -> None:
        self.model.close()
        for workspace in self.workspaces:
            workspace.close()


def check_productive(status: Any) -> None:
    """Idle stages are cheap, so a run that has them would measure too little."""
    assert status["wasted_stages"] == 0, f"stages were wasted: {status}"
    assert status["supported_claims"] >= status["stage"] // 6 - 1, f"too few claims were supported: {status}"


def advance(project: Project, stages: int) -> Any:
    status = project.workspace.json("run", project, "--stages", stages, seconds=LONGEST_COMMAND_SECONDS)
    assert status["status"] == "paused", status
    check_productive(status)
    return status
