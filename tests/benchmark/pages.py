"""Every page of the long project."""

import html
import json
import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from urllib.parse import parse_qsl, urldefrag, urljoin, urlsplit

from support.lab import Lab
from support.study import DESIGN, SCRIPT
from support.workspace import Project

from .bench import Bench
from .figure import Figure, seconds

PAGES_PER_KIND = 6
REPEATS = 5
NOT_PAGES = re.compile(r"^/(static|api)/|^/projects/[^/]+/(raw/|paper\.pdf)")
FILTERS = ("view", "status", "phase")


@dataclass
class Page:
    path: str
    first: float
    usual: float
    size: int


def route(path: str) -> str:
    """The handler that serves it, such as `/projects/ID/claims/*`."""
    return re.sub(
        r"^(/projects/ID/[^/]+)/.+", r"\1/*", re.sub(r"^/projects/[^/]+", "/projects/ID", urlsplit(path).path)
    )


def kind(path: str) -> str:
    """Equal for pages that differ only in a number or in free text."""
    parts = urlsplit(path)
    query = sorted(f"{name}={value}" if name in FILTERS else name for name, value in parse_qsl(parts.query))
    return re.sub(r"\d+(-[0-9a-f]+)?", "N", parts.path) + "?" + "&".join(query)


def links(path: str, page: str) -> Iterator[str]:
    """Those that stay in the Lab."""
    for target in re.findall(r'<a\b[^>]*?\shref="([^"]*)"', page):
        link = urldefrag(urljoin(path, html.unescape(target))).url
        if link.startswith("/") and not link.startswith("//") and not NOT_PAGES.search(link):
            yield link


def crawl(lab: Lab, seeds: list[str]) -> Iterator[Page]:
    queue, seen, taken = deque(seeds), set(seeds), Counter[str]()
    while queue:
        path = queue.popleft()
        began = time.perf_counter()
        response = lab.get(path)
        first = time.perf_counter() - began
        assert response.status < 400, f"{path} answered {response.status}"
        if "text/html" not in response.headers.get("Content-Type", ""):
            continue
        yield Page(path, first, usual_time(lab, path), len(response.body))
        for link in links(path, response.text):
            if link not in seen and taken[kind(link)] < PAGES_PER_KIND:
                seen.add(link)
                taken[kind(link)] += 1
                queue.append(link)


def usual_time(lab: Lab, path: str) -> float:
    return median(seconds(lambda: lab.get(path)) for _ in range(REPEATS))


def complete(project: Project) -> None:
    """Adds what the instant model does not make, so that no kind of page is missing or empty."""
    assert isinstance(DESIGN.arguments, dict)
    design = json.dumps({name: DESIGN.arguments[name] for name in ("params", "checks")})
    write = project.workspace.write
    project.do("experiment", write("area.py", SCRIPT), "--design", write("area.json", design))
    project.do("claim", "--text", "The midpoint rule gives an area of {{E1.area}}.")
    project.do("request", "--title", "A paper that the library lacks")
    project.do("render")


def pages(bench: Bench) -> Iterator[Figure]:
    """A fresh Lab with the 5,000-stage project open, to which an experiment and a render are added, is crawled for
    up to six pages of each kind and filter, each timed on its first visit and as the median of five more."""
    project = bench.long_run.project
    complete(project)
    lab, base = project.workspace.serve(), f"/projects/{project}"
    lab.status(project)
    unlinked = ["?since=0", "/search?q=the", "/search?q=surface+temperature", "/search?q=absent", "/stages/1"]
    last_pages = [f"/{name}?page=1000000" for name in ("stages", "ledger", "claims", "notebook", "files/logs/stages")]
    routes: defaultdict[str, list[Page]] = defaultdict(list)
    for page in crawl(lab, ["/", "/setup", "/literature", base, *(base + path for path in unlinked + last_pages)]):
        routes[route(page.path)].append(page)
    lab.stop()

    for name, group in sorted(routes.items()):
        first, size = max(page.first for page in group), max(page.size for page in group)
        note = f"worst of {len(group)}; first visit {first * 1e3:.1f} ms; {size / 1e3:.0f} kB"
        yield Figure(name, max(page.usual for page in group) * 1e3, "ms", note=note)
    visited = [page for group in routes.values() for page in group]
    slowest = max(visited, key=lambda page: page.usual)
    coldest = max(visited, key=lambda page: page.first)
    largest = max(visited, key=lambda page: page.size)
    yield Figure(f"slowest of {len(visited)} pages", slowest.usual * 1e3, "ms", ("<", 50), slowest.path[:100])
    yield Figure("slowest first visit", coldest.first * 1e3, "ms", ("<", 50), coldest.path[:100])
    yield Figure("largest HTML", largest.size / 1e3, "kB", ("<", 200), largest.path[:100])
