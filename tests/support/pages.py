"""Follows a project's links, to find pages that are broken, large or slow."""

import html
import re
import time
from collections import Counter
from dataclasses import dataclass
from urllib.parse import urldefrag, urljoin

from .lab import Lab


@dataclass
class Served:
    path: str
    status: int
    size: int
    milliseconds: float
    """The least of the tries."""


def crawl(lab: Lab, project: object, words: str = "the", each: int = 3, tries: int = 1) -> list[Served]:
    """Pages whose paths differ only in their numbers are of one kind, and `each` of every kind are fetched."""
    base = f"/projects/{project}"
    queue, served = ["/", base, f"{base}/search?q={words}"], []
    kinds: Counter[str] = Counter()
    for path in queue:
        times = []
        for _ in range(tries):
            began = time.perf_counter()
            response = lab.get(path)
            times.append(1000 * (time.perf_counter() - began))
        served.append(Served(path, response.status, len(response.body), min(times)))
        for href in re.findall(r'<a [^>]*href="([^"]+)"', response.text):
            link = urldefrag(urljoin(path, html.unescape(href))).url
            kind = re.sub(r"\d+|(?<=quote=).*|(?<=measurement=).*", "", link)
            is_page = link.startswith(base) and not link.startswith((f"{base}/raw/", f"{base}/paper.pdf"))
            if is_page and link not in queue and kinds[kind] < each:
                kinds[kind] += 1
                queue.append(link)
    return served
