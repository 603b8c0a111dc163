"""The gate's mechanical step: what an honest author may write, and what a careless one may not."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pytest

from support.lab import Lab
from support.passages import PASSAGES
from support.slab import COPPER, FIGURE, NOTE, SLAB, claim, codes, experiment, said, send, write
from support.workspace import Project, Workspace

SERIAL = count()


@dataclass
class Desk:
    lab: Lab
    project: Project

    def offer(self, text: str, *checks: str, quotes: list[dict[str, str]] | None = None) -> Any:
        answer = send(self.lab, self.project, "claim", offer={"text": text, "checks": checks, "quotes": quotes or []})
        assert "duplicate" not in codes(answer)
        return answer

    def source(self, passage: str) -> str:
        text = f"Excerpt {next(SERIAL)}\n\n{passage}\n"
        return str(self.lab.upload(self.project, {"excerpt.txt": text.encode()}).json[0]["source"])

    def cite(self, passage: str, text: str, quote: str = "") -> Any:
        return self.offer(text, quotes=[{"source": self.source(passage), "quote": quote or passage}])

    def write(self, section: str, kind: str = "paragraph", **content: Any) -> Any:
        return write(self.lab, self.project, section, kind, **content)


@pytest.fixture(scope="module")
def desk(tmp_path_factory: pytest.TempPathFactory, cache: Path) -> Iterator[Desk]:
    """S1 is the note, E1 the slab, E2 a run that is not sound, and C1 the claim on copper."""
    workspace = Workspace(tmp_path_factory.mktemp("gate"), cache)
    project = workspace.new(question="Is a coarse grid within 7% of the exact value at 850 K?")
    project.attach("note.md", NOTE)
    assert experiment(project, SLAB + FIGURE)["sound"]
    assert not experiment(project, "report(fine=0.5, exact=0.5)")["sound"]
    assert claim(project, COPPER, quote=COPPER)["status"] == "candidate"
    yield Desk(workspace.serve(), project)
    workspace.close()


@pytest.mark.parametrize(("passage", "text"), [(passage, text) for passage, same, _ in PASSAGES for text in same])
def test_a_quoted_quantity_may_be_spelled_otherwise(desk: Desk, passage: str, text: str) -> None:
    assert desk.cite(passage, text)["reasons"] == []


@pytest.mark.parametrize(("passage", "text"), [(passage, text) for passage, _, other in PASSAGES for text in other])
def test_a_changed_quantity_is_refused(desk: Desk, passage: str, text: str) -> None:
    assert codes(desk.cite(passage, text)) == {"unsupported_number"}


def test_changing_any_digit_sign_or_unit_of_a_passing_claim_fails_it(desk: Desk) -> None:
    dice, units = random.Random(1), ["K", "°C", "nm", "µm", "W/m²", "kW/m²", "%", "s", "ms", "cm⁻¹", "Pa", "eV"]
    for _ in range(25):
        digits = f"{dice.uniform(1, 999):.{dice.randint(0, 3)}f}{dice.choice(['', '', 'e-3', ' × 10^5'])}"
        sign, other_sign = dice.sample(["", "-"], 2)
        unit, other_unit = dice.sample(units, 2)
        place = dice.choice(list(re.finditer(r"\d", digits))).start()
        other_digits = f"{digits[:place]}{(int(digits[place]) + dice.randint(1, 9)) % 10}{digits[place + 1 :]}"
        passage = f"The probe read {sign}{digits} {unit} at the wall."
        quotes = [{"source": desk.source(passage), "quote": passage}]
        assert desk.offer(f"The wall gave {sign}{digits} {unit}.", quotes=quotes)["reasons"] == []
        for wrong in (f"{sign}{other_digits} {unit}", f"{other_sign}{digits} {unit}", f"{sign}{digits} {other_unit}"):
            assert codes(desk.offer(f"The wall gave {wrong}.", quotes=quotes)), f"{wrong} passed on: {passage}"


@pytest.mark.parametrize(
    ("passage", "quote", "found"),
    [
        ("The ﬁlm’s “grey” emis-\nsivity is low.", 'The film\'s "grey" emissivity is low.', True),
        ("The wall is\u00a0black   and\r\ncold.", "The wall is black and cold.", True),
        ("In short, the wall is black.", "The wall is black", True),
        ("The wall is not black.", "The wall is black.", False),
        ("The wall is black and cold.", "The wall ... cold.", False),
        ("The scheme is unstable here.", "stable here.", False),
        ("It lasted 1-5 days.", "It lasted 15 days.", False),
        ("It reached 10³ K.", "It reached 103 K.", False),
        ("It drew 5 mW there.", "It drew 5 MW there.", False),
        ("The flux was -0.5 there.", "0.5 there.", False),
        ("The wall is black.", " ", False),
    ],
)
def test_quotes_forgive_layout_and_nothing_else(desk: Desk, passage: str, quote: str, found: bool) -> None:
    assert codes(desk.cite(passage, "The source says so.", quote)) == (set() if found else {"quote_not_found"})


def test_a_clipped_quote_comes_back_as_its_whole_sentence(desk: Desk) -> None:
    answer = desk.offer("Oxide lowers it.", quotes=[{"source": "S1", "quote": "lower the emissivity of steel"}])
    assert answer["passages"][0]["text"] == "The oxide layer does not lower the emissivity of steel."


def test_a_number_elsewhere_in_the_source_is_no_evidence(desk: Desk) -> None:
    assert codes(claim(desk.project, "Copper reflects 96% of sunlight.", quote=COPPER)) == {"unsupported_number"}


@pytest.mark.parametrize(
    ("text", "checks", "printed"),
    [
        ("The exact share is {{E1.exact}}.", [], "is 0.8647."),
        ("The flux is {{E1.flux}}.", [], "1297 ± 12 W/m"),
        ("The flux is {{E1.flux | kW/m^2}}.", [], "1.297 ± 0.012 kW/m"),
        ("The flux is {{E1.flux | plain | digits 2}} W/m².", [], "1300 W/m²."),
        ("The wall is at {{E1.wall | °C}}.", [], "46.85 °C"),
        ("The grid has {{E1.params.cells}} cells, refined to {{E1.refine.cells}}.", [], "50 cells, refined to 100."),
        ("The coarse grid errs by {{(E1.exact - E1.coarse) / E1.exact | % | digits 2}}.", [], "4.0%"),
        ("The wall emits {{sigma * E1.wall^4 | W/m^2 | digits 3}}.", [], "595 W/m"),
        (
            "The largest error is {{max(E1.error) | % | digits 2}}.",
            [],
            "4.0% (computed for Optical depth from 0.5 to 2",
        ),
        (
            "The error is {{at(E1.error, 1) | % | digits 2}} at a depth of {{E1.depths[1]}}.",
            [],
            "1.0% at a depth of 1.",
        ),
        ("There are {{len(E1.depths)}} depths.", [], "are 4 depths"),
        ("The error stays below 5%.", ["max(E1.error) < 0.05"], ""),
        ("The error never exceeds 5%.", ["max(E1.error) <= 5%"], ""),
        ("The grids agree to within five percent.", ["abs(E1.fine - E1.coarse) / E1.fine < 0.05"], ""),
        ("The grids agree to 0.001.", ["abs(E1.fine - E1.exact) < 0.001"], ""),
        (r"The difference is $< 10^{-3}$.", ["abs(E1.fine - E1.exact) < 1e-3"], ""),
        ("The flux is above 1.2 kW/m².", ["E1.flux > 1200"], ""),
        ("The flux lies between 1200 and 1400 W/m².", ["E1.flux > 1200", "E1.flux < 1400"], ""),
        ("For depths above 1 the error exceeds 2%.", ["min(E1.error[E1.depths > 1]) > 2%"], ""),
        ("The fine grid absorbs more than the coarse one.", ["E1.fine > E1.coarse"], ""),
        ("The error grows with depth.", ["all(diff(E1.error) > 0)"], ""),
        ("No root was found.", ["not found(E1.root)"], ""),
        ("Two grids and one closed form give {{E1.fine}}.", [], ""),
        ("At 850 K the share is {{E1.fine}}.", [], ""),
        ("With the Stefan-Boltzmann constant, 5.67 × 10⁻⁸ W m⁻² K⁻⁴, the flux is {{E1.flux}}.", [], ""),
        (r"The closed form $1 - e^{-\tau}$ gives {{E1.exact}}.", [], ""),
        ("A second-order, 1D scheme gives {{E1.fine}}.", [], ""),
    ],
)
def test_an_honest_author_has_a_route(desk: Desk, text: str, checks: list[str], printed: str) -> None:
    answer = desk.offer(text, *checks)
    assert (answer["status"], answer["reasons"]) == ("candidate", [])
    assert printed in answer["text"] and "{{" not in answer["text"]


@pytest.mark.parametrize(
    ("text", "checks", "code"),
    [
        ("The share is 0.8647.", ["E1.fine > 0"], "unsupported_number"),
        ("The share {{E1.fine}} is about 86%.", [], "unsupported_number"),
        ("The error is below 1%.", ["max(E1.error) < 0.05"], "unsupported_number"),
        ("The error is above 5%.", ["max(E1.error) < 0.05"], "unsupported_number"),
        ("The error is not below 5%.", ["max(E1.error) < 0.05"], "unsupported_number"),
        ("The error is 5%.", ["max(E1.error) < 0.05"], "unsupported_number"),
        ("The error is below 0.05%.", ["max(E1.error) < 0.05"], "unsupported_number"),
        ("The flux is above 1200 kW/m².", ["E1.flux > 1200"], "unsupported_number"),
        ("The error is below 1%.", ["max(E1.error) < 0.01 or E1.fine > 0"], "unsupported_number"),
        ("The error is below 1%.", ["not (max(E1.error) < 0.01)"], "unsupported_number"),
        ("With the Stefan-Boltzmann constant, 5.76e-8 W/(m^2 K^4), it is {{E1.flux}}.", [], "unsupported_number"),
        ("The error is below 1%.", ["max(E1.error) < 1%"], "check_failed"),
        ("The error is below 1%.", ["E1.error < 1%"], "check_failed"),
        ("The coarse grid, {{E1.coarse}}, absorbs more than the fine one.", ["E1.coarse > E1.fine"], "check_failed"),
        ("The coarse grid, {{E1.coarse}}, absorbs more than the fine one.", [], "unchecked_comparison"),
        ("The share is {{E1.fine * 0 + 0.913}}.", [], "smuggled_number"),
        ("The share is {{E1.fine / E1.fine * 3}}.", [], "smuggled_number"),
        ("The share is {{E1.fine * 1.05}}.", [], "smuggled_number"),
        ("The share is {{max(E1.fine, 4)}}.", [], "smuggled_number"),
        ("The share is -{{E1.fine}}.", [], "altered_placeholder"),
        ("The share is {{E1.fine}} × 10^3.", [], "altered_placeholder"),
        ("The share is {{E1.fine}} million.", [], "altered_placeholder"),
        ("The share is {{E1.fine}}%.", [], "wrong_unit"),
        ("The flux is {{E1.flux | bare}} kW/m².", [], "wrong_unit"),
        ("The flux is {{E1.flux | K}}.", [], "bad_placeholder"),
        ("The sum is {{E1.flux + E1.wall}}.", [], "bad_placeholder"),
        ("The error is {{E1.error[9]}}.", [], "bad_placeholder"),
        ("The ratio is {{E1.fine / (E1.exact - E1.exact)}}.", [], "bad_placeholder"),
        ("The share is {{fine}}.", ["E1.fine > 0"], "bad_placeholder"),
        ("The share is {E1.fine}.", ["E1.fine > 0"], "bad_placeholder"),
        ("The share is {{E1.fine}.", ["E1.fine > 0"], "bad_placeholder"),
        ("Slabs absorb.", [], "no_evidence"),
        ("  ", [], "empty"),
        ("Slabs absorb. " * 200, ["E1.fine > 0"], "too_long"),
        ("As Nobody et al. showed, it is {{E1.fine}}.", [], "unknown_reference"),
        ("As Nobody and Else (1999) showed, it is {{E1.fine}}.", [], "unknown_reference"),
        ('It is {{E1.fine}}, "the best value ever found".', [], "unsupported_quotation"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_careless_author_is_refused(desk: Desk, text: str, checks: list[str], code: str) -> None:
    assert code in codes(desk.offer(text, *checks))


@pytest.mark.parametrize(
    "check",
    ["1 < 2", "E1.fine == E1.fine", "E1.fine", "E1.fine <", "E1.root < 1", "E9.x < 1", "E2.fine > 0", "(" * 5000],
    ids=lambda check: check[:20],
)
def test_a_check_that_cannot_fail_or_cannot_run_has_not_passed(desk: Desk, check: str) -> None:
    assert desk.offer("The scheme converges.", check)["status"] == "rejected"


@pytest.mark.parametrize(
    ("text", "checks", "advice"),
    [
        ("The error is below 3%.", ["E1.fine > 0"], "check"),
        ("The share is 0.86.", ["E1.fine > 0"], "placeholder"),
        ("The share is {{E1.fien}}.", [], "fine"),
        ("The share is {{E2.fine}}.", [], "sound"),
    ],
)
def test_a_refusal_says_what_would_mend_it(desk: Desk, text: str, checks: list[str], advice: str) -> None:
    assert advice in said(desk.offer(text, *checks))


def test_dividing_by_a_thousand_does_not_keep_the_unit(desk: Desk) -> None:
    answer = desk.offer("The flux comes to {{E1.flux / 1000}}.")
    assert codes(answer) == {"smuggled_number"} and "| kW" in said(answer)
    converted = desk.offer("The flux comes to {{E1.flux | kW/m^2}}.")
    assert (converted["status"], converted["text"]) == ("candidate", "The flux comes to 1.297 ± 0.012 kW/m^2.")


def test_a_misquote_is_shown_the_nearest_sentence(desk: Desk) -> None:
    assert COPPER in said(claim(desk.project, "Copper is dull.", quote=COPPER.replace("0.03", "0.05")))
    assert codes(claim(desk.project, "Copper is dull.", quote=COPPER, source="S9999")) == {"unknown_source"}


def test_the_same_claim_twice_is_a_duplicate(desk: Desk) -> None:
    assert codes(claim(desk.project, COPPER.replace(" ", "  "), quote=COPPER)) == {"duplicate"}


def blocks_holding(number: str) -> list[tuple[str, dict[str, Any]]]:
    def table(caption: str = "Shares", heading: str = "Share", cell: str = "{{E1.fine}}") -> dict[str, Any]:
        return {"kind": "table", "label": "t", "caption": caption, "columns": [{"heading": heading, "cells": [cell]}]}

    sentence = f"The emissivity is {number} [C1]."
    return [
        *((section, {"text": sentence}) for section in ("abstract", "introduction", "results", "conclusions")),
        ("discussion", {"text": rf"So $\varepsilon = {number}$ [C1]."}),
        ("front", {"kind": "title", "text": sentence}),
        ("front", {"kind": "keywords", "words": [sentence]}),
        ("front", {"kind": "nomenclature", "symbols": [{"symbol": "e", "meaning": sentence}]}),
        ("results", {"kind": "heading", "text": sentence}),
        (
            "methods",
            {"kind": "equation", "label": "q", "math": f"q = {number} T^4", "basis": "cited", "grounds": "[C1]"},
        ),
        ("results", {"kind": "figure", "label": "f", "experiment": "E1", "file": "wide.png", "caption": sentence}),
        ("results", table(caption=sentence)),
        ("results", table(heading=sentence)),
        ("results", table(cell=sentence)),
    ]


def test_the_number_rule_covers_every_part_of_the_paper(desk: Desk) -> None:
    for section, content in blocks_holding("0.03"):
        assert desk.write(section, **content)["reasons"] == [], content
    for section, content in blocks_holding("0.031"):
        assert codes(desk.write(section, **content)) == {"unsupported_number"}, content


@pytest.mark.parametrize(
    "math",
    [r"q = 0{.}913", r"q = 0.\,913", r"q = \mathrm{0.913}", r"q = 0{,}913", r"q = 9.13e-1", r"q = \text{0.913}"],
)
def test_a_decimal_in_an_equation_needs_evidence_however_it_is_set(desk: Desk, math: str) -> None:
    assert desk.write("methods", "equation", label="q", math=math, basis="defined")["status"] == "rejected"


@pytest.mark.parametrize(
    "content",
    [
        {"kind": "equation", "label": "p", "math": r"q = \frac{1}{1 + 3\tau/4}", "basis": "derived"},
        {"kind": "equation", "label": "e", "math": r"E_2(x) = \int_0^1 e^{-x/\mu}\,d\mu", "basis": "defined"},
        {"text": r"The cosine $\mu \in [-1, 1]$ and the power $\sigma T^4$ enter [eq:p], as $N \to \infty$."},
        {"text": "Such schemes have been in use since the 1960s, and were revived in 2004."},
        {"text": "We take three steps: (i) a grid, (ii) a sum and (iii) a check. First, one cell is split in two."},
        {"text": "The method has two steps: (1) a grid is laid, and (2) its cells are summed."},
        {"text": "Section 3 gives the results, and Appendix A their evidence."},
        {"text": "The P1 and S4 methods treat CO2 in 2D, with an $L_2$ norm and a half-range quadrature."},
        {"text": "Tester (2020) measured copper at 300 K [C1]."},
    ],
    ids=lambda content: content.get("text", content.get("math")),
)
def test_ordinary_scientific_prose_passes(desk: Desk, content: dict[str, Any]) -> None:
    assert desk.write("methods", **content)["reasons"] == []


@pytest.mark.parametrize(
    ("section", "content", "code"),
    [
        ("results", {"text": "The method is the best."}, "no_evidence"),
        ("results", {"text": "It is so [C9999]."}, "claim_lost"),
        ("introduction", {"text": "It is so [S9999]."}, "unknown_source"),
        ("introduction", {"text": " "}, "empty"),
        ("introduction", {"text": "Copper has an emissivity of 0.03."}, "unsupported_number"),
        ("introduction", {"text": "This was shown before [12]."}, "unsupported_number"),
        ("introduction", {"text": "The furnace ran at 2000 K."}, "unsupported_number"),
        ("introduction", {"text": "See doi:10.1000/invented for more."}, "unknown_reference"),
        ("methods", {"text": r"Let $\input{notes}$ hold."}, "bad_math"),
        (
            "results",
            {"kind": "figure", "label": "f", "experiment": "E1", "file": "no.png", "caption": "A"},
            "unknown_figure",
        ),
    ],
)
def test_a_block_without_its_evidence_is_refused(desk: Desk, section: str, content: dict[str, Any], code: str) -> None:
    assert code in codes(desk.write(section, **content))
