"""The JSON API, and a Lab's care for several projects."""

import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from support import study
from support.lab import PROJECTS, Lab
from support.model import ScriptedModel, Turn, agreeable
from support.pdf import make_pdf
from support.processes import descendants, have_ended
from support.replies import Answer, Silence, call, finish
from support.waiting import wait_for
from support.workspace import PYTHON, Workspace


def test_create_list_and_select_by_exact_id(warrant: Workspace, lab: Lab) -> None:
    fields = {"title": "Slabs", "question": "Why?", "min_stages": 2, "max_stages": 9, "max_usd": 1.5, "stall_limit": 0}
    created = lab.post(PROJECTS, fields)
    assert created.status == 201 and created.json.items() >= fields.items()
    project = created.json["id"]
    assert lab.get(PROJECTS).json == [lab.status(project)] == warrant.json("list")
    assert lab.get("/").status == lab.get(f"/projects/{project}").status == 200
    for name in ["slabs", project[:-1], project.upper(), "..", f"{project}%2F", "%00"]:
        assert lab.get(f"{PROJECTS}/{name}").status == lab.control(name, "cancel").status == 404


def test_a_form_sent_twice_makes_one_project(lab: Lab) -> None:
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda _: lab.create(form="one click"), range(4)))) == 1


def test_bad_and_oversized_requests_are_refused_with_a_reason(lab: Lab) -> None:
    bodies = [b"", b"{", b"[]", b"{}", b'{"title": 3}', b'{"title": "T", "max_stages": -1}', b"\xff", b"[" * 100_000]
    bodies += [
        b'{"title": "T", "min_stages": 5, "max_stages": 2}',
        b'{"title": "T", "question": "%s"}' % (b"x" * 30_000),
    ]
    for body in bodies:
        refused = lab.request("POST", PROJECTS, body, {"Content-Type": "application/json"})
        assert refused.status in (400, 422) and refused.json["error"], body[:50]
    oversized = lab.post(PROJECTS, {"title": "T", "question": "x" * (2 << 20)})
    assert oversized.status == 413 and oversized.json["error"]
    assert lab.get(PROJECTS).json == []


def test_input_past_a_limit_is_refused_quickly_under_a_memory_cap(warrant: Workspace, lab: Lab) -> None:
    project = warrant.new()
    commands = f"{PROJECTS}/{project}/commands"
    lab.post(commands, {"command": "note", "text": "The Lab holds it now."})
    resource.prlimit(lab.process.pid, resource.RLIMIT_DATA, (300 << 20, resource.RLIM_INFINITY))
    began = time.monotonic()

    with warrant.write("huge.txt", "").open("w") as huge:
        huge.truncate(1 << 30)
    assert "200 MB" in project.do("attach", "huge.txt", code=1)[0]["error"]
    declared = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": str(1 << 30)}
    refused = lab.request("POST", f"{PROJECTS}/{project}/papers", headers=declared)
    assert refused.status == 413 and "200 MB" in refused.text
    assert "1 MB" in project.do("experiment", "huge.txt", code=1)["error"]

    for expression in ["(" * 200 + "E1.a" + ")" * 200, "-" * 400 + "E1.a", "E1.a + " * 100_000 + "1"]:
        for text, checks in [("It is {{" + expression + "}}.", []), ("It is small.", [f"{expression} < 1"])]:
            offer = {"text": text, "quotes": [], "checks": checks}
            answer = lab.post(commands, {"command": "claim", "offer": offer})
            assert answer.status == 400 or answer.json["status"] == "rejected"

    design = warrant.write("design.json", '{"params": {"n": 1}, "checks": ["a < 1"]}')
    for content in ["'[' * 100_000", "' ' * 5_000_000"]:
        script = warrant.write("script.py", f"open('results.json', 'w').write({content})")
        assert "results.json" in str(project.do("experiment", script, "--design", design, code=1)["reasons"])
    assert time.monotonic() - began < 30 and project.do("verify")["ok"]
    assert len(project.read("ledger.jsonl")) < 100_000


def test_a_foreign_origin_or_host_is_refused(lab: Lab) -> None:
    for headers in [{"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}, {"Host": "elsewhere.invalid"}]:
        assert lab.post(PROJECTS, {"title": "T"}, headers).status in (400, 403, 421)
    assert lab.get(PROJECTS).json == []
    assert lab.post(PROJECTS, {"title": "T"}, {"Origin": lab.url}).status == 201


def test_controls_answer_409_where_the_status_forbids_them(lab: Lab, model: ScriptedModel) -> None:
    model.otherwise = lambda turn: Silence()
    project = lab.create()
    for allowed, status, forbidden in [
        ("render", "draft", ["pause", "resume"]),
        ("start", "running", ["start", "resume"]),
        ("pause", "paused", ["pause"]),
        ("resume", "running", []),
        ("cancel", "cancelled", ["start", "pause", "resume", "cancel"]),
    ]:
        assert lab.control(project, allowed).json["status"] == status
        assert [lab.control(project, name).status for name in forbidden] == [409] * len(forbidden)
    wait_for(lambda: lab.get(f"/projects/{project}/paper.pdf").body.startswith(b"%PDF"), "the PDF")


@pytest.mark.parametrize("control", ["pause", "cancel"])
def test_a_stop_cuts_a_model_call_short_and_charges_it(lab: Lab, model: ScriptedModel, control: str) -> None:
    model.otherwise = lambda turn: Silence()
    project = lab.create()
    lab.control(project, "start")
    wait_for(lambda: model.turns)
    began = time.monotonic()
    assert lab.control(project, control).status == 200
    wait_for(lambda: lab.status(project)["model_calls"] == 1, "the charge")
    assert time.monotonic() - began < 2
    assert lab.status(project)["spent_usd"] > 0 and len(model.turns) == 1


def test_cancel_ends_the_runs_processes_and_no_others(warrant: Workspace, lab: Lab) -> None:
    project = warrant.new()
    design = {"params": {"cells": 50, "width": 1.0}, "checks": ["area < 1"]}
    slow = {"command": "experiment", "title": "Slow", "design": design, "code": study.SCRIPT.replace("(0)", "(50)")}
    with subprocess.Popen([PYTHON, "-c", "input()"], stdin=subprocess.PIPE) as own, ThreadPoolExecutor() as pool:
        pool.submit(lab.post, f"{PROJECTS}/{project}/commands", slow)
        wait_for(lambda: lab.status(project)["jobs"], "the job")
        running = wait_for(lambda: descendants(lab.process.pid), "its processes")
        lab.control(project, "cancel")
        wait_for(lambda: have_ended(running) and not descendants(lab.process.pid), "the run to end", 5)
        assert own.poll() is None
        own.communicate(b"\n")
    wait_for(lambda: not lab.status(project)["jobs"], "the job to be closed")


def test_an_upload_joins_a_stage_under_way(warrant: Workspace, lab: Lab, model: ScriptedModel) -> None:
    project, answers = warrant.new(), []
    pdf = make_pdf("Exchange between coaxial discs", study.QUOTE * 9)

    def upload(turn: Turn) -> Answer:
        answers.extend(lab.upload(project, {"a.pdf": pdf, "b.pdf": b"%PDF-"}).json)
        return finish("literature_search")

    model.upcoming = [upload]
    model.on("deep-reader", call("read_source", source="S1"), Silence())
    lab.control(project, "start")
    wait_for(lambda: any("coaxial discs falls" in turn.result for turn in model.of("deep-reader")), "the reading")
    assert answers[0].items() >= {"source": "S1", "pages": 1, "has_text": True, "request": None}.items()
    assert answers[1]["error"]
    assert [event["status"] for event in project.events("status")] == ["running"]


def test_events_have_ids_and_resume_after_the_last_one_seen(warrant: Workspace, lab: Lab, model: ScriptedModel) -> None:
    project = warrant.new()
    live = lab.events(project)
    assert next(live)["id"] == "0"
    project.run(2)
    count = len(project.rows())
    seen = list(islice(live, count - 1))
    assert [event["id"] for event in seen] == [str(row) for row in range(1, count)]
    assert list(islice(lab.events(project, after=3), count - 4)) == seen[3:]


def test_a_silent_model_holds_up_only_its_own_project(lab: Lab, model: ScriptedModel) -> None:
    model.otherwise = lambda turn: Silence() if "Stuck" in turn.system else agreeable(turn)
    stuck, others = lab.create("Stuck"), [lab.create(max_stages=3) for _ in range(2)]
    for project in [stuck, *others]:
        lab.control(project, "start")
    for project in others:
        lab.wait_until(project, "exhausted")
    assert lab.status(stuck).items() >= {"status": "running", "stage": 0}.items()


def test_after_a_restart_running_projects_carry_on_and_paused_ones_stay(
    warrant: Workspace, model: ScriptedModel
) -> None:
    model.otherwise = lambda turn: Silence()
    lab = warrant.serve()
    running, paused = warrant.new(max_stages=3), warrant.new()
    for project, control in [(running, "start"), (paused, "start"), (paused, "pause")]:
        lab.control(project, control)
    assert lab.stop() == 0
    model.otherwise = agreeable
    lab = warrant.serve()
    running.wait_until("exhausted")
    assert lab.status(paused).items() >= {"status": "paused", "stage": 0}.items()


def test_a_taken_port_is_named(warrant: Workspace, lab: Lab) -> None:
    assert "--port" in warrant.run("--no-open", "--port", lab.port, code=1).err


def test_options_change_by_patch_and_a_wrong_patch_changes_nothing(lab: Lab) -> None:
    project = lab.create(max_usd=2)
    patches = [[], {"max_usd": 1}, {"budget": []}, {"budget": {"max_stages": 7}}]
    answers = [lab.post(f"{PROJECTS}/{project}/commands", {"command": "set_options", "options": it}) for it in patches]
    assert [answer.status for answer in answers] == [400, 400, 400, 200]
    assert lab.status(project).items() >= {"max_usd": 2, "max_stages": 7}.items()
