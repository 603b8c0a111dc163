"""Tables as cells: found in PDFs, web pages and JATS, cited by claims, and read by experiments."""

import pytest

from support.model import ScriptedModel
from support.replies import call
from support.slab import LINE, claim, codes, experiment, play, rendered, said, standings
from support.typeset import (
    AFTER_TABLE,
    BEFORE_TABLE,
    CAPTION,
    LYING_PDF,
    SURFACES,
    passes,
    sources,
    table_pdf,
)
from support.workspace import Project, Workspace

SPANNING = """<thead><tr><th rowspan="2">Surface</th><th colspan="2">Flux (W/m<sup>2</sup>)</th></tr>
<tr><th>Day</th><th>Night</th></tr></thead>
<tbody><tr><td>Copper</td><td>14</td><td>11</td></tr><tr><td>Steel</td><td>96</td><td>&#8722;75</td></tr></tbody>"""
MARKUP = {
    "html": f"""<!DOCTYPE html><html><head><title>Fluxes of two metals</title></head><body><p>{BEFORE_TABLE}</p>
<table><caption>Table 1. Net fluxes.</caption>{SPANNING}</table><p>{AFTER_TABLE}</p></body></html>""",
    "xml": f"""<?xml version="1.0"?><article><front><article-meta><title-group>
<article-title>Fluxes of two metals</article-title></title-group></article-meta></front>
<body><sec><p>{BEFORE_TABLE}</p><table-wrap><label>Table 1.</label><caption><p>Net fluxes.</p></caption>
<table>{SPANNING}</table></table-wrap><p>{AFTER_TABLE}</p></sec></body></article>""",
}
SUM = """
import csv
rows = list(csv.DictReader(open("data/S1-T1.csv", encoding="utf-8")))
report(y=params["x"] * sum(float(row["Offset (K)"]) for row in rows))
"""


@pytest.fixture
def project(warrant: Workspace) -> Project:
    project = warrant.new()
    project.attach("surfaces.pdf", table_pdf())
    return project


def with_offset(text: str) -> bytes:
    """The table with another offset for steel."""
    return table_pdf(rows=[[*row[:3], text] if row[0] == "Steel" else row for row in SURFACES])


@pytest.mark.parametrize("rules", ["grid", "across", "none"])
def test_a_table_of_a_pdf_is_read_as_cells(warrant: Workspace, rules: str) -> None:
    project = warrant.new()
    project.attach("surfaces.pdf", table_pdf(rules))
    (table,) = project.do("tables", "S1")
    assert (table["page"], table["caption"], table["rows"]) == (2, CAPTION, SURFACES)
    assert "| White paint | 0.92 | 0.3 | −4.9 |" in warrant.run("tables", project, "S1").out
    assert passes(project, "Steel is 4.0 mm deep.", "T1 | Steel | Depth (mm)")
    assert passes(project, "Dark surfaces emit most.", AFTER_TABLE)


def test_prose_has_no_table(warrant: Workspace) -> None:
    project = warrant.new()
    project.attach("salt.pdf", LYING_PDF)
    assert project.do("tables", "S1") == []
    assert "No table" in said(claim(project, "Steel is 4.0 mm deep.", quote="T1 | Steel | Depth"))
    assert "S7" in warrant.run("tables", project, "S7", code=None).err


@pytest.mark.parametrize("kind", MARKUP)
def test_a_table_in_markup_keeps_its_spanning_headings(warrant: Workspace, kind: str) -> None:
    project = warrant.new()
    project.attach(f"fluxes.{kind}", MARKUP[kind])
    (table,) = project.do("tables", "S1")
    assert table["caption"] == "Table 1. Net fluxes."
    head = [["Surface", "Flux (W/m²)", ""], ["", "Day", "Night"]]
    assert table["rows"] == [*head, ["Copper", "14", "11"], ["Steel", "96", "−75"]]
    assert passes(project, "Steel has -75 W/m² at night.", "T1 | Steel | Night")
    assert not passes(project, "Steel has 96 W/m² at night.", "T1 | Steel | Night")


def test_a_cell_is_evidence_for_its_own_value_in_its_own_unit(project: Project) -> None:
    answer = claim(project, "The copper is 2.5 mm deep.", quote="T1 | copper | depth")
    (passage,) = answer["passages"]
    assert (answer["reasons"], passage["page"]) == ([], 2)
    assert all(part in passage["text"] for part in (CAPTION, "Copper", "Depth (mm)", "2.5 mm"))
    assert passes(project, "The paint is offset by -4.9 K.", "T1 | White paint | Offset (K)")
    wrong = {
        "another unit": ("The copper is 2.5 m deep.", "T1 | Copper | Depth"),
        "another row": ("The copper is 4.0 mm deep.", "T1 | Copper | Depth"),
        "another column": ("The copper's depth is 0.03.", "T1 | Copper | Depth"),
        "an earlier cell of the row": ("The copper's depth comes to 0.03.", "T1 | Copper, 0.03 | Depth"),
        "no sign": ("The paint is offset by +4.9 K.", "T1 | White paint | Offset"),
    }
    assert [name for name, (text, quote) in wrong.items() if passes(project, text, quote)] == []


def test_a_cell_that_is_not_there_is_told_what_is(project: Project) -> None:
    for quote, hint in ("T1 | Gold | Depth", "Copper"), ("T1 | Steel | Mass", "Emissivity"), ("T2 | a | b", "T1"):
        answer = claim(project, "It is 4.0 mm deep.", quote=quote)
        assert "quote_not_found" in codes(answer) and hint in said(answer)


def test_a_cited_cell_reaches_the_auditor_and_the_paper(project: Project, model: ScriptedModel) -> None:
    assert claim(project, "Soot has an emissivity of 0.95.", quote="T1 | Soot | Emissivity")["status"] == "supported"
    assert "Row: Soot. Column: Emissivity. Cell: 0.95" in model.of("auditor")[-1].brief
    project.do("write", "--section", "introduction", "--text", "Soot has an emissivity of 0.95 [C1].")
    assert "emissivity of 0.95" in rendered(project) and project.do("verify")["ok"]

    cells = project.folder / sources(project)["S1"]["document"]["details"]["path"]
    cells.write_text(cells.read_text().replace("0.95", "0.59"))
    assert not project.do("verify", code=1)["ok"]
    assert not passes(project, "Soot emits 0.59 of the most.", "T1 | Soot | Emissivity")


def test_a_doubtful_cell_is_evidence_once_it_is_confirmed(warrant: Workspace) -> None:
    project = warrant.new()
    project.attach("surfaces.pdf", with_offset("¿0.8"))
    assert not passes(project, "Steel is offset by 0.8.", "T1 | Steel | Offset")
    (mark,) = [mark for mark in project.do("marks", "S1") if mark["doubtful"]]
    project.do("confirm", "S1", "--page", 2, "--offset", mark["offset"], "--text", "−")
    assert passes(project, "Steel has an offset of -0.8 K.", "T1 | Steel | Offset")


def test_a_reader_sees_tables_as_tables(project: Project, model: ScriptedModel) -> None:
    calls = [call("read_source", source="S1", **place) for place in ({"page": 2}, {"table": 1}, {"table": 2})]
    note = {"source": "S1", "quote": "T1 | Steel | Emissivity", "note": "Steel emits little."}
    page, table, absent, noted = play(project, model, "deep-reader", *calls, call("take_notes", notes=[note]))
    assert all("| Steel | 0.21 | 4.0 | 0.8 |" in answer and "data/S1-T1.csv" in answer for answer in (page, table))
    assert BEFORE_TABLE in page and BEFORE_TABLE not in table and "1 table" in absent
    assert "taken" in noted and "0.21" in project.read("notebook/notes.md")


def test_an_experiment_takes_a_table_as_its_input(project: Project, model: ScriptedModel) -> None:
    assert experiment(project, SUM, LINE, inputs=["data/S1-T1.csv"], checks=["abs(y - 1.2) < 1e-9"])["sound"]
    assert project.read("data/S1-T1.csv").splitlines()[:2] == [",".join(SURFACES[0]), "Copper,0.03,2.5,-1.5"]
    assert claim(project, "The weighted sum of the offsets is {{E1.y}}.")["status"] == "supported"
    assert project.do("verify")["ok"]
    refused = project.workspace.run("remove", project, "S1", code=None)
    assert refused.code and "E1" in refused.err


def test_replacing_the_file_leaves_no_old_table_for_experiments(project: Project, model: ScriptedModel) -> None:
    assert experiment(project, SUM, LINE, inputs=["data/S1-T1.csv"])["sound"]
    claim(project, "Steel is offset by 0.8 K.", quote="T1 | Steel | Offset")
    project.do("attach", project.workspace.write("right.pdf", with_offset("1.8")), "--to", "S1", "--replace")
    assert standings(project)["C1"] == "rejected"
    assert experiment(project, SUM, LINE, inputs=["data/S1-T1.csv"], checks=["abs(y - 3.2) < 1e-9"])["sound"]
    assert project.do("verify")["ok"]


def test_confirming_a_cell_lapses_the_results_that_rested_on_it(project: Project, model: ScriptedModel) -> None:
    assert experiment(project, SUM, LINE, inputs=["data/S1-T1.csv"])["sound"]
    assert claim(project, "The weighted sum of the offsets is {{E1.y}}.")["status"] == "supported"
    minus = project.do("marks", "S1")[0]
    project.do("confirm", "S1", "--page", 2, "--offset", minus["offset"], "--text", "+")
    assert "2.5,+1.5" in project.read("data/S1-T1.csv")
    assert standings(project)["C1"] != "supported" and project.do("verify")["ok"]
