"""Pages follow their project without disturbing the reader."""

from playwright.sync_api import expect

from support import study
from support.browser import Visitor, press
from support.browser import chromium as chromium
from support.browser import visitor as visitor
from support.lab import PROJECTS, Lab
from support.model import ScriptedModel
from support.replies import call, finish
from support.workspace import Workspace

SET_HIDDEN = """(value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def note(lab: Lab, project: object, text: str) -> None:
    assert lab.post(f"{PROJECTS}/{project}/commands", {"command": "note", "text": text}).status == 200


def test_a_dropped_connection_and_a_hidden_tab_catch_up(visitor: Visitor, warrant: Workspace, lab: Lab) -> None:
    project = warrant.project(lab.create())
    page = visitor.open(f"{lab.url}/projects/{project}/steer")
    notes = page.locator("#noting blockquote")
    note(lab, project, "before")
    expect(notes).to_have_text(["before"])

    visitor.expected.append("net::ERR_")
    lab.kill()
    expect(page.locator("#offline")).to_be_visible()
    page.get_by_label("Note to the next stage").fill("typed offline")
    press(page, "Send note")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    project.do("note", "meanwhile")
    lab = warrant.serve(port=lab.port)
    expect(notes).to_have_text(["before", "meanwhile"])
    expect(page.locator("#offline")).to_be_hidden()
    press(page, "Send note")
    expect(notes).to_have_count(3)

    page.evaluate(SET_HIDDEN, True)
    note(lab, project, "while hidden")
    page.evaluate(SET_HIDDEN, False)
    expect(notes).to_have_text(["before", "meanwhile", "typed offline", "while hidden"])


def test_updates_keep_typed_text_focus_and_scroll(
    visitor: Visitor, warrant: Workspace, lab: Lab, model: ScriptedModel
) -> None:
    project = warrant.project(lab.create(stall_limit=0))

    def ask(*numbers: int) -> None:
        questions = [call("record_question", question=f"Is {study.word(n)} grey?", for_user=True) for n in numbers]
        model.on("planner", [*questions, finish()])
        project.do("force", "open_question_map")
        project.run(1)

    ask(1)
    for number in range(20):
        note(lab, project, f"filler {number}")
    page = visitor.open(f"{lab.url}/projects/{project}")
    answer, log = page.locator("#answer-Q1 input"), page.locator("#log")
    answer.fill("Only in the infrared")
    answer.press("Home")
    log.evaluate("(log) => (log.scrollTop = 100)")
    line = log.get_by_text("filler 12")
    page.evaluate("scrollTo(0, 300)")
    before = line.bounding_box()

    ask(2, 3, 4)
    expect(page.locator("#banner")).to_contain_text("4 for you")
    expect(answer).to_be_focused()
    page.keyboard.type("Yes. ")
    expect(answer).to_have_value("Yes. Only in the infrared")
    after = line.bounding_box()
    assert before and after and abs(before["y"] - after["y"]) < 2

    answer.press("Enter")
    expect(page.locator("#answer-Q4")).to_be_visible()
    expect(answer).to_have_count(0)
    page.goto(lab.url)
    ask(5)
    expect(page.locator("new-stages")).to_have_text("1 new stage")


def test_an_edit_conflict_loses_no_text(visitor: Visitor, warrant: Workspace, lab: Lab) -> None:
    project = warrant.project(lab.create())
    original = project.read("constitution.md")
    mine, theirs = (visitor.open(f"{lab.url}/projects/{project}/constitution") for _ in range(2))
    mine.get_by_label("constitution.md").fill(f"{original}\nMy sentence.\n")
    theirs.get_by_label("constitution.md").fill(f"{original}\nTheir sentence.\n")
    press(theirs, "Save")
    expect(mine.locator("#saved")).to_contain_text("Their sentence.")

    visitor.expected.append("status of 409")
    press(mine, "Save")
    expect(mine.get_by_role("alert")).to_contain_text("has changed since you opened it")
    expect(mine.get_by_label("constitution.md")).to_have_value(f"{original}\nMy sentence.\n")
    assert "Their sentence." in project.read("constitution.md")

    merged = f"{original}\nTheir sentence. My sentence.\n"
    mine.get_by_label("constitution.md").fill(merged)
    press(mine, "Save")
    expect(theirs.get_by_label("constitution.md")).to_have_value(merged)
    assert project.read("constitution.md") == merged


def test_ten_tabs_all_follow_and_act_on_their_own_project(visitor: Visitor, lab: Lab) -> None:
    projects = [lab.create("Same"), lab.create("Same")]
    tabs = [visitor.open(f"{lab.url}/projects/{projects[index % 2]}/steer") for index in range(10)]
    for tab, text in ((tabs[0], "for the first"), (tabs[9], "for the second")):
        tab.get_by_label("Note to the next stage").fill(text)
        press(tab, "Send note")
    for index, tab in enumerate(tabs):
        assert not tab.evaluate("document.hidden")
        expect(tab.locator("#noting blockquote")).to_have_text(["for the second" if index % 2 else "for the first"])


def test_a_token_is_asked_for_once(visitor: Visitor, warrant: Workspace) -> None:
    project = warrant.new("Guarded")
    lab = warrant.serve(env={"WARRANT_TOKEN": "a-long-secret"})
    visitor.expected.append("status of 401")
    page = visitor.open(f"{lab.url}/projects/{project}/steer")
    page.get_by_label("Token").fill("a guess")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("not this Lab’s token")
    page.get_by_label("Token").fill("a-long-secret")
    press(page, "Sign in")
    expect(page.locator("h1")).to_have_text("Guarded")
    project.do("note", "live behind the token")
    expect(page.locator("#noting blockquote")).to_have_text("live behind the token")
    assert "a-long-secret" not in f"{page.url} {visitor.context.cookies()}"
    assert not page.evaluate("document.cookie")
