"""The loop's overhead, its growth on disk, and the time to open a project."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import dropwhile
from statistics import mean, median

from support.workspace import Project

from . import baselines
from .bench import Bench, advance
from .figure import Figure, moment, seconds

OPENINGS = 7
LINEAR_TOLERANCE = 1.1


def loop(bench: Bench) -> Iterator[Figure]:
    """`warrant run` does 5,000 productive stages with an instant model, timed by its ledger from the first stage's
    end to the last's, and then the floor and LangGraph make as many calls with a random tenth of its requests."""
    run = bench.long_run
    rows = list(dropwhile(lambda row: "stage" not in row["event"], run.project.rows()))
    ends = [moment(row["at"]) for row in rows if "stage" in row["event"]]
    calls = sum("model_call" in row["event"] for row in rows)
    made = {kind: len(run.project.changes(kind)) for kind in ("hypothesis", "note")}
    work = f"{run.status['supported_claims']:,} supported claims, {made['note']:,} notes"
    yield Figure("stages", len(ends), note=f"{work}, {made['hypothesis']:,} hypotheses and objections")
    yield Figure("model calls", calls, note=f"mean request {mean(map(len, run.requests)) / 1e3:.1f} kB")

    warrant = (ends[-1] - ends[0]) / calls
    floor = baselines.floor(bench.model, run.requests, calls, bench.root)
    langgraph = baselines.langgraph(bench.model, run.requests, calls, bench.root)
    yield Figure("per call: Warrant", warrant * 1e3, "ms")
    yield Figure("per call: floor", floor * 1e3, "ms")
    yield Figure(f"per call: LangGraph {version('langgraph')}", langgraph * 1e3, "ms")
    yield Figure("Warrant / floor", warrant / floor, "x", ("<=", 3))
    yield Figure("Warrant / LangGraph", warrant / langgraph, "x", ("<", 1))

    tenth = len(ends) // 10
    early, late = ends[tenth] - ends[0], ends[-1] - ends[-1 - tenth]
    times = f"{late:.2f} s and {early:.2f} s"
    yield Figure(f"last {tenth} stages / first {tenth}", late / early, "x", ("<=", 1.3), times)


def size_on_disk(project: Project) -> int:
    return sum(path.stat().st_size for path in project.folder.rglob("*") if path.is_file())


def disk(bench: Bench) -> Iterator[Figure]:
    """A project runs 5,000 stages in two halves, and growth counts as linear if the second half adds at most a tenth
    more bytes to its folder than the first."""
    project, half = bench.study_for(bench.workspace("disk"), bench.stages), bench.stages // 2
    sizes = [size_on_disk(project)]
    for _ in range(2):
        advance(project, half)
        sizes.append(size_on_disk(project))
    first, second = sizes[1] - sizes[0], sizes[2] - sizes[1]
    ledger = f"the ledger is {ledger_bytes(project) / 1e6:.1f} MB of it"
    yield Figure(f"folder after {2 * half:,} stages", sizes[2] / 1e6, "MB", note=ledger)
    yield Figure("growth per stage", (first + second) / (2 * half) / 1e3, "kB")
    yield Figure("second half's growth / first half's", second / first, "x", ("<=", LINEAR_TOLERANCE))


def ledger_bytes(project: Project) -> int:
    return (project.folder / "ledger.jsonl").stat().st_size


def opening(bench: Bench) -> Iterator[Figure]:
    """`warrant status` is timed from start to exit with a warm page cache, as the median of seven, in turn on the
    5,000-stage project and on one that has really run ten times as many."""
    short = bench.long_run.project
    long = bench.study_for(bench.workspace("tenfold"), 10 * bench.stages)
    advance(long, 10 * bench.stages)
    rounds = [(seconds(short.status), seconds(long.status)) for _ in range(OPENINGS)]
    once, tenfold = (median(times) for times in zip(*rounds, strict=True))
    ledgers = [f"a ledger of {ledger_bytes(project) / 1e6:.1f} MB" for project in (short, long)]
    yield Figure(f"opening {bench.stages:,} stages", once * 1e3, "ms", ("<", 500), ledgers[0])
    yield Figure(f"opening {10 * bench.stages:,} stages", tenfold * 1e3, "ms", note=ledgers[1])
    yield Figure("ten times the stages / once", tenfold / once, "x", ("<=", 12))
