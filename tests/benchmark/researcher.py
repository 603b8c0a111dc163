"""What the instant model says: it hypothesises, reads, takes notes, claims, audits and now and then writes.

A reply depends on the request's bytes alone. They are searched and never parsed, because the model's own time counts
on both sides of a ratio and would flatter Warrant.
"""

import re

from support.replies import Call, call, finish

from .papers import SENTENCES, sentence

SENTENCES_PER_STAGE = 4
STAGES_PER_PAPER = SENTENCES // SENTENCES_PER_STAGE
PAGES_READ = 8
STAGES_PER_DRAFT = 40
STAGES_PER_ROUND = 4
PARAGRAPHS = 6


def first(pattern: bytes, request: bytes) -> str:
    found = re.search(pattern, request)
    return found[1].decode() if found else ""


def audit(request: bytes) -> Call:
    verdict = {"reason": "The quoted passage says what the text says, and no less firmly.", "finding": "supported"}
    blocks = re.findall(rb"# To judge: block (B\d+)", request)
    if len(blocks) > 1:
        return call("verdicts", verdicts=[{"id": block.decode()} | verdict for block in blocks])
    return call("verdict", **verdict)


def draft(request: bytes, paper: int, place: int) -> Call:
    section = first(rb"# Your task\\n\\n[^\\]* the (\w+) section", request) or "results"
    if section == "front":
        return call("write_section", section=section, blocks=[{"kind": "title", "text": "Radiation between surfaces"}])
    claims = [claim.decode() for claim in re.findall(rb"\\n(C\d+) \(supported", request)][-PARAGRAPHS:]
    filler = " ".join(sentence(paper, place + step) for step in range(SENTENCES_PER_STAGE))
    blocks = [{"kind": "paragraph", "text": f"{filler[:-1]} [{claim}]."} for claim in claims]
    return call("write_section", section=section, blocks=blocks)


def reply(request: bytes) -> list[Call]:
    role = first(rb"You are the ([a-z-]+)", request)
    if role == "auditor":
        return [audit(request)]
    stage = int(first(rb"Stage (\d+)\. The project may close", request))
    paper, turn = divmod(stage, STAGES_PER_PAPER)
    paper %= int(first(rb"Sources (\d+) \(", request))
    source, place, step = f"S{paper + 1}", turn * SENTENCES_PER_STAGE, request.count(b'"role":"assistant"')
    # No library holds this paper, so its sentences are new to the project.
    thought, afterthought = sentence(1_000_000 + stage, 0), sentence(1_000_000 + stage, 1)
    match role, step:
        case "theorist", 0:
            hypothesis = call("record_hypothesis", statement=thought, refuted_if=afterthought)
            return [hypothesis, finish("literature_search", afterthought)]
        case "provocateur", 0:
            attack = call("attack_hypothesis", hypothesis=first(rb"Attack (H\d+)", request), objection=thought)
            return [attack, finish("literature_search", afterthought)]
        case "deep-reader", 0:
            return [call("read_source", source=source, page=1 + turn * PAGES_READ // STAGES_PER_PAPER)]
        case "deep-reader", 1:
            notes = [{"source": source, "quote": sentence(paper, place + step), "note": thought} for step in (0, 1)]
            return [call("take_notes", notes=notes), finish("analyze_result", afterthought)]
        case "analyst", 0:
            quote = sentence(paper, place + 2)
            text, quotes = f"Earlier work reports that {quote.lower()}", [{"source": source, "quote": quote}]
            following = "draft_paper" if stage % STAGES_PER_DRAFT < STAGES_PER_ROUND else "hypothesis"
            return [call("record_claim", kind="paper_claim", text=text, quotes=quotes), finish(following, afterthought)]
        case "paper-writer", 0:
            return [draft(request, paper, place), finish("hypothesis", afterthought)]
        case _:
            return [finish("hypothesis", afterthought)]
