"""Nothing spends while a page says that it is stopped, and the page says what a stop has cost."""

import pytest
from playwright.sync_api import expect

from support.browser import Visitor, press
from support.browser import chromium as chromium
from support.browser import visitor as visitor
from support.lab import Lab
from support.model import ScriptedModel
from support.replies import Failure, Silence, call, finish
from support.slab import LINE, assign, play, script
from support.waiting import wait_for
from support.workspace import Workspace

OUTAGE = Failure(503, "Overloaded.", {"Retry-After": "0"})


def test_a_failed_project_says_that_it_will_retry_and_can_be_paused(
    visitor: Visitor, lab: Lab, model: ScriptedModel
) -> None:
    model.on("planner", OUTAGE)
    page = visitor.open(f"{lab.url}/projects/{lab.create()}")
    press(page, "Start")
    expect(page.locator("#now")).to_contain_text("will try again by itself")
    press(page, "Pause")
    expect(page.locator("#status")).to_have_text("paused", ignore_case=True)
    expect(page.locator("#content")).not_to_contain_text("try again by itself")


def test_archiving_pauses_a_project_that_would_retry(warrant: Workspace, lab: Lab, model: ScriptedModel) -> None:
    model.on("planner", OUTAGE)
    project = warrant.project(lab.create())
    lab.control(project, "start")
    lab.wait_until(project, "failed")
    project.do("set", "--archived", "true")
    assert "archived" in lab.wait_until(project, "paused")["reason"]


@pytest.mark.long
def test_only_a_project_on_the_list_resumes_after_an_outage(warrant: Workspace, lab: Lab, model: ScriptedModel) -> None:
    model.on("planner", OUTAGE)
    archived, listed = (warrant.project(lab.create(title)) for title in ("Archived", "Listed"))
    for project in (archived, listed):
        lab.control(project, "start")
        lab.wait_until(project, "failed")
    archived.do("set", "--archived", "true")
    model.rules.clear()
    wait_for(lambda: lab.status(listed)["stage"] > 1, "the later failure to be retried")
    assert lab.status(archived).items() >= {"status": "paused", "spent_usd": 0}.items()


def test_archiving_a_running_project_says_that_it_pauses(visitor: Visitor, lab: Lab, model: ScriptedModel) -> None:
    model.on("planner", Silence())
    project = lab.create()
    lab.control(project, "start")
    wait_for(lambda: model.turns)
    page = visitor.open(f"{lab.url}/projects/{project}/settings")
    questions: list[str] = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Archive").click()
    lab.wait_until(project, "paused")
    assert "pauses" in str(questions)


def test_a_double_click_pauses_and_the_page_explains_the_charge(
    visitor: Visitor, warrant: Workspace, lab: Lab, model: ScriptedModel
) -> None:
    model.on("planner", Silence())
    project = warrant.project(lab.create())
    lab.control(project, "start")
    wait_for(lambda: model.turns)
    page = visitor.open(f"{lab.url}/projects/{project}")
    control = page.locator("#banner button").first
    control.hover()
    page.mouse.down()
    page.mouse.up()
    expect(control).to_have_text("Resume")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("#now .charge")).to_contain_text("Charged after the stop")
    expect(page.locator("#budgets")).to_contain_text("as after a pause")
    expect(control).to_be_focused()

    for label in ("Pause", "Resume"):
        expect(page.locator("#banner form[aria-busy]")).to_have_count(0)
        page.keyboard.press("Enter")
        expect(control).to_have_text(label)
        expect(control).to_be_focused()
    assert [change["status"] for change in project.events("status")] == ["running", "paused"] * 2


def test_a_paused_page_says_what_still_runs_and_a_cancelled_one_promises_nothing(
    visitor: Visitor, warrant: Workspace, model: ScriptedModel
) -> None:
    project = warrant.new()
    play(project, model, "designer", call("record_design", title="Square", plan="Square it.", **LINE))
    endless = script("import time; time.sleep(200)")
    model.on("coder", call("write_script", experiment="E1", code=endless), finish("run_experiment"))
    assign(project, "coder", "Write it.")
    lab = warrant.serve(env={"WARRANT_TRIAL_SECONDS": "1"})
    lab.control(project, "resume")
    wait_for(lambda: lab.status(project)["jobs"], "the run")
    page = visitor.open(f"{lab.url}/projects/{project}")
    press(page, "Pause")
    expect(page.locator("#now")).to_contain_text("still runs")
    expect(page.locator("#lanes")).to_contain_text("E1")

    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Cancel")
    expect(page.locator("#now")).not_to_contain_text("still runs")
    for path in ("", "/experiments", "/experiments/E1"):
        assert "waits to run" not in lab.get(f"/projects/{project}{path}").text
