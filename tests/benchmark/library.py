"""Attaching PDFs, and passage search."""

import os
import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from .bench import LONGEST_COMMAND_SECONDS, Bench
from .figure import Figure, percentile, seconds
from .papers import FUNCTION_WORDS, SENTENCES, SUBJECT_WORDS, sentence

ROUNDS = 3
SEARCHED_PAPERS = 1_000
QUERIES = 200


def path_without(program: str, folder: Path) -> str:
    """A PATH of one folder, which links to every other program."""
    folder.mkdir()
    for place in map(Path, os.get_exec_path()):
        for found in place.absolute().glob("*"):
            if found.name != program and not (folder / found.name).is_symlink():
                (folder / found.name).symlink_to(found)
    return str(folder)


def attach(bench: Bench) -> Iterator[Figure]:
    """One `warrant attach` of the whole folder into a new project is timed from start to exit against `pdftotext` on
    each file in turn, as medians of three alternating rounds, without and with tesseract to read the scans."""
    if not bench.pdfs or not shutil.which("pdftotext"):
        yield Figure("PDFs", 0, note="skipped: it needs --pdfs DIR, and pdftotext on PATH")
        return
    files = sorted(bench.pdfs.absolute().glob("*.pdf"))
    files = files[: bench.sized(len(files))]
    workspace = bench.workspace("attach")
    paths = {"without tesseract": path_without("tesseract", workspace.root / "bin")}
    if shutil.which("tesseract"):
        paths["with tesseract"] = os.environ["PATH"]
    size = f"{sum(len(file.read_bytes()) for file in files) / 1e6:.0f} MB"
    yield Figure("PDFs", len(files), note=size if len(paths) > 1 else f"{size}; tesseract is not installed")

    def convert_each() -> None:
        for file in files:
            subprocess.run(["pdftotext", "-q", file, workspace.root / "converted.txt"], check=False)

    theirs, ours, notes = [], {name: list[float]() for name in paths}, {}
    for _ in range(ROUNDS):
        theirs.append(seconds(convert_each))
        for name, path in paths.items():
            project, began = workspace.new(), time.perf_counter()
            entries = workspace.json(
                "attach", project, *files, code=None, env={"PATH": path}, seconds=LONGEST_COMMAND_SECONDS
            )
            ours[name].append(time.perf_counter() - began)
            read, refused = (sum(bool(entry.get(key)) for entry in entries) for key in ("has_text", "error"))
            notes[name] = f"{read} with text, {refused} refused"
    yield Figure("pdftotext", median(theirs), "s")
    for name, times in ours.items():
        yield Figure(f"Warrant {name}", median(times), "s", note=notes[name])
        yield Figure(f"Warrant {name} / pdftotext", median(times) / median(theirs), "x", ("<=", 1))


def queries(papers: int) -> Iterator[str]:
    """Runs of two to eight words from the papers, and last the commonest words, which match nearly every passage."""
    chance = random.Random(0)
    for _ in range(QUERIES - 1):
        words = sentence(chance.randrange(papers), chance.randrange(SENTENCES)).lower().rstrip(".").split()
        yield " ".join([word for word in words if word not in FUNCTION_WORDS][: chance.randint(2, 8)])
    yield " ".join(SUBJECT_WORDS)


def search(bench: Bench) -> Iterator[Figure]:
    """A fresh Lab with a project of 1,000 generated papers of 8,000 words open serves its search page for 200
    different queries, of which the first has to load the index from its file."""
    papers = bench.sized(SEARCHED_PAPERS)
    project = bench.study(bench.workspace("search"), papers)
    lab, times = project.workspace.serve(), []
    assert lab.status(project)["sources"] == papers
    for query in queries(papers):
        began = time.perf_counter()
        response = lab.get(f"/projects/{project}/search?{urlencode({'q': query})}")
        times.append((time.perf_counter() - began) * 1e3)
        assert response.status == 200 and "<q>" in response.text, f"no passage was found for {query!r}"
    lab.stop()
    size = sum(bench.paper(number).stat().st_size for number in range(papers))
    yield Figure("papers", papers, note=f"{size / 1e6:.0f} MB of text")
    yield Figure("first query", times[0], "ms", ("<", 200))
    yield Figure("later queries: median", median(times[1:]), "ms", ("<", 50))
    yield Figure("later queries: p99", percentile(times[1:], 99), "ms", ("<", 50), f"slowest {max(times[1:]):.1f} ms")
