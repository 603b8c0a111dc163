"""The four literature providers on loopback, each answering in its own format from a list of invented papers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from xml.sax.saxutils import escape

from .mock_http import Answer, Asked, MockServer, as_json


@dataclass
class Paper:
    title: str
    doi: str | None = None
    arxiv_id: str | None = None
    year: int = 2015
    abstract: str = ""
    citations: int = 10
    retracted: bool = False
    pdf_url: str | None = None
    references: list["Paper"] = field(default_factory=list)


def named(papers: list[Paper], path: str) -> Paper | None:
    return next((paper for paper in papers if paper.doi and paper.doi.lower() in path.lower()), None)


def semantic_scholar(papers: list[Paper], asked: Asked) -> Answer:
    def work(paper: Paper) -> dict[str, Any]:
        return {
            "title": paper.title,
            "abstract": paper.abstract or None,
            "authors": [{"name": "Ada Tester"}],
            "year": paper.year,
            "externalIds": {"DOI": paper.doi, "ArXiv": paper.arxiv_id, "CorpusId": 1},
            "citationCount": paper.citations,
            "openAccessPdf": {"url": paper.pdf_url or ""},
        }

    if "/search" in asked.path:
        start = int(asked.query.get("offset", 0))
        end = start + int(asked.query.get("limit", 1))
        hits = {"data": [work(paper) for paper in papers[start:end]]} if papers else {}
        return as_json({"total": len(papers), "offset": start} | hits | ({"next": end} if end < len(papers) else {}))
    paper = named(papers, asked.path)
    if paper is None:
        return as_json({"error": "Paper not found"}, 404)
    if asked.path.endswith("/references"):
        return as_json({"offset": 0, "data": [{"citedPaper": work(cited)} for cited in paper.references]})
    if asked.path.endswith("/citations"):
        citing = [{"citingPaper": work(other)} for other in papers if paper in other.references]
        return as_json({"offset": 0, "data": citing})
    return as_json(work(paper))


def arxiv(papers: list[Paper], asked: Asked) -> Answer:
    papers = [paper for paper in papers if paper.arxiv_id and asked.query.get("id_list", "") in paper.arxiv_id]
    start = int(asked.query["start"])
    entries = [
        f"<entry><id>http://arxiv.org/abs/{paper.arxiv_id}v2</id><title>{escape(paper.title)}\n  </title>"
        f"<summary>{escape(paper.abstract)}</summary><published>{paper.year}-01-01T00:00:00Z</published>"
        "<author><name>Ada Tester</name></author></entry>"
        for paper in papers[start : start + int(asked.query["max_results"])]
    ]
    return feed("".join(entries), len(papers), start)


def feed(entries: str, total: int, start: int = 0) -> Answer:
    spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://a9.com/-/spec/opensearch/1.1/"'
    counts = f"<s:totalResults>{total}</s:totalResults><s:startIndex>{start}</s:startIndex>"
    return Answer(f"<feed {spaces}>{counts}{entries}</feed>".encode())


def openalex(papers: list[Paper], asked: Asked) -> Answer:
    def work(paper: Paper) -> dict[str, Any]:
        words = paper.abstract.split()
        places = {word: [at for at, other in enumerate(words) if other == word] for word in sorted(words)}
        return {
            "title": paper.title,
            "doi": paper.doi and f"https://doi.org/{paper.doi}",
            "publication_year": paper.year,
            "authorships": [{"author": {"display_name": "Ada Tester"}}],
            "abstract_inverted_index": places or None,
            "best_oa_location": paper.pdf_url and {"pdf_url": paper.pdf_url},
            "cited_by_count": paper.citations,
            "is_retracted": paper.retracted,
        }

    if asked.path == "/works":
        size, page = int(asked.query["per_page"]), int(asked.query["page"])
        return as_json({"results": [work(paper) for paper in papers[size * (page - 1) : size * page]]})
    paper = named(papers, asked.path)
    return as_json(work(paper)) if paper else Answer(b"<html>Not Found</html>", 404)


def crossref(papers: list[Paper], asked: Asked) -> Answer:
    def work(paper: Paper) -> dict[str, Any]:
        return {
            "title": [paper.title],
            "DOI": paper.doi,
            "author": [{"given": "Ada", "family": "Tester"}],
            "issued": {"date-parts": [[paper.year]]},
            "abstract": f"<jats:title>Abstract</jats:title><jats:p>{paper.abstract}</jats:p>"
            if paper.abstract
            else None,
            "is-referenced-by-count": paper.citations,
            "updated-by": [{"type": "retraction" if paper.retracted else "correction"}],
        }

    if asked.path == "/works":
        items = [work(paper) for paper in papers if paper.doi][: int(asked.query["rows"])]
        return as_json({"status": "ok", "message": {"items": items}})
    paper = named(papers, asked.path)
    return as_json({"status": "ok", "message": work(paper)}) if paper else Answer(b"Resource not found.", 404)


FORMATS: dict[str, Callable[[list[Paper], Asked], Answer]] = {
    "semantic-scholar": semantic_scholar,
    "arxiv": arxiv,
    "openalex": openalex,
    "crossref": crossref,
}


def setting(provider: str, suffix: str) -> str:
    return f"WARRANT_{provider.upper().replace('-', '_')}_{suffix}"


class Literature:
    """Every provider finds all of `papers`, whatever the query."""

    def __init__(self) -> None:
        self.papers: list[Paper] = []
        self.servers = {name: MockServer(partial(answer, self.papers)) for name, answer in FORMATS.items()}
        self.settings = {setting(name, "URL"): server.url for name, server in self.servers.items()}
        self.settings["WARRANT_LITERATURE"] = ",".join(FORMATS)

    def always(self, provider: str, answer: Answer) -> None:
        self.servers[provider].answer = lambda _: answer

    def close(self) -> None:
        for server in self.servers.values():
            server.close()
