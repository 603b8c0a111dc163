"""Prices, caps, and what a small or spent budget leads to."""

import re
from dataclasses import replace

import pytest

from support import study
from support.model import PROVIDERS, ScriptedModel, Turn
from support.replies import Answer, Call, KeepAlives, Reply, Stream, call, finish
from support.workspace import Workspace

NO_PRICE = {"WARRANT_MODEL_PRICE": ""}
THOUSANDS = Reply([finish("hypothesis")], input_tokens=1000, output_tokens=1000)


def spendthrift(turn: Turn) -> Reply:
    return Reply([finish()], output_tokens=min(turn.room, 8000))


@pytest.mark.parametrize(
    ("name", "least", "is_assumed"),
    [
        ("anthropic/claude-opus-5-6", (4, 20), False),
        ("anthropic/claude-sonnet-5-6", (2, 10), False),
        ("anthropic/claude-haiku-4-5-20251001", (1, 5), False),
        ("openai/gpt-5.5", (5, 30), False),
        ("anthropic/claude-opus-9-9", (10, 50), True),
        ("openai/gpt-9", (30, 180), True),
        ("openai/gpt-5.4-ultra", (30, 180), True),
    ],
)
def test_a_hosted_model_is_charged_its_price_or_its_providers_dearest(
    warrant: Workspace, model: ScriptedModel, name: str, least: tuple[int, int], is_assumed: bool
) -> None:
    warrant.env |= NO_PRICE | {"WARRANT_MODEL": name}
    model.otherwise = spendthrift
    project = warrant.new(max_usd=1, stall_limit=0)
    done = warrant.run("--json", "run", project)
    bill = sum(turn.size // 4 * least[0] + spendthrift(turn).output_tokens * least[1] for turn in model.turns) / 1e6
    assert done.json["status"] == "exhausted" and 0 < bill <= done.json["spent_usd"] + 1e-9 <= 1
    page = warrant.serve().get(f"/projects/{project}").text
    assert ("dearest" in done.err, "dearest" in page, "assumed price" in page) == (is_assumed,) * 3


@pytest.mark.parametrize("choice", [("--model", "compat/other"), ("--role-model", "planner=compat/other")])
def test_another_model_on_a_priced_server_is_not_free(
    warrant: Workspace, model: ScriptedModel, choice: tuple[str, str]
) -> None:
    warrant.env["WARRANT_MODEL_PRICE"] = "3,15"
    model.otherwise = spendthrift
    project = warrant.new(max_usd=0.5, stall_limit=0)
    project.do("set", *choice)
    status = project.run()
    assert status["status"] == "exhausted" and status["spent_usd"] <= 0.5
    assert model.turns[0].body["model"] == "other" and all(each["usd"] > 0 for each in project.events("model_call"))


def test_each_model_is_charged_its_own_price(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = lambda turn: THOUSANDS
    project = warrant.new()
    project.run(2, env={"WARRANT_MODEL_FOR_THEORIST": "compat/dear", "WARRANT_MODEL_PRICES": "compat/dear=10,50"})
    charges = {each["model"]: each["usd"] for each in project.events("model_call")}
    assert charges == pytest.approx({"compat/scripted": 0.002, "compat/dear": 0.06})


def test_a_price_that_the_server_lists_is_used(warrant: Workspace, model: ScriptedModel) -> None:
    model.pages["/v1/models"] = {
        "data": [{"id": "scripted", "pricing": {"prompt": "0.000003", "completion": "0.000015"}}]
    }
    model.upcoming = [THOUSANDS]
    assert warrant.new().run(1, env=NO_PRICE)["spent_usd"] == pytest.approx(0.018)


def test_a_failed_response_is_charged_the_usage_that_it_reports(warrant: Workspace, model: ScriptedModel) -> None:
    usage = {"input_tokens": 1000, "output_tokens": 20_000}
    response = {"status": "failed", "error": {"code": "server_error", "message": "It failed."}, "usage": usage}
    model.upcoming = [Stream([{"type": "response.failed", "response": response}])]
    assert warrant.new().run(1, env={"WARRANT_MODEL": "openai/scripted"})["spent_usd"] >= 0.021


def test_a_charge_without_reported_usage_is_explained(warrant: Workspace, model: ScriptedModel) -> None:
    model.upcoming = [Reply([finish()], broken=True)]
    project = warrant.new()
    project.run(1)
    lab = warrant.serve()
    assert all("no reported usage" in lab.get(f"/projects/{project}{page}").text for page in ("", "/stages/1"))


def ever_curious(turn: Turn) -> Reply:
    """Reads, claims and writes when told to, but would rather go on planning."""
    usual = study.review(turn)
    calls = [usual] if isinstance(usual, Call) else usual
    assert isinstance(calls, list)
    if turn.role == "planner" and "supported claims 0" not in turn.brief:
        calls = [call("record_question", question=f"Is {study.word(turn.size % 10_000)} grey?"), finish()]
    elif turn.role == "analyst":
        calls = [finish() if made.name == "finish" else made for made in calls]
    return Reply(calls, output_tokens=300)


@pytest.mark.parametrize(
    ("provider", "budget"),
    [
        *((provider, {"max_usd": 0.35}) for provider in PROVIDERS),
        ("anthropic", {"max_usd": 0.8}),
        ("compat", {"max_tokens": 100_000}),
    ],
    ids=str,
)
def test_a_small_cap_still_ends_in_a_drafted_paper(
    warrant: Workspace, model: ScriptedModel, provider: str, budget: dict[str, float]
) -> None:
    model.otherwise = ever_curious
    project = study.with_source(warrant, stall_limit=0, **budget)
    status = project.run(env={"WARRANT_MODEL": f"{provider}/scripted", "WARRANT_MODEL_PRICE": "3,15"})
    assert status["spent_usd"] <= budget.get("max_usd", 100) and status["spent_tokens"] <= budget.get("max_tokens", 1e9)
    assert status["paper_pages"] and "Separation governs the exchange" in project.read("paper/main.tex"), status


@pytest.mark.parametrize(("cap", "thought"), [(1.5, 2500), (3, 6000)])
def test_a_thinking_model_with_work_for_many_lanes_still_drafts_its_paper(
    warrant: Workspace, model: ScriptedModel, cap: float, thought: int
) -> None:
    def answer(turn: Turn) -> Answer:
        reply = ever_curious(turn)
        needs = thought // 5 if turn.effort == "low" else thought
        if needs > turn.room:
            return Reply(thinking="On and on.", cut_off=True, output_tokens=turn.room)
        return replace(reply, output_tokens=needs)

    model.otherwise = answer
    project = study.with_source(warrant, stall_limit=0, max_usd=cap, parallel_stages=4)
    tasks = (f"({role}) Consider {study.word(task)}." for task in range(20) for role in ("theorist", "critic"))
    study.plan(project, "(deep-reader) Read.", *tasks)
    status = project.run(env=NO_PRICE | {"WARRANT_MODEL": "anthropic/claude-opus-5-5"})
    assert status["spent_usd"] <= cap and "Separation governs the exchange" in project.read("paper/main.tex"), status


def test_a_paper_that_is_ready_near_the_last_stage_gets_its_survey(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = study.review
    stages = study.with_source(warrant).run()["stage"]
    status = study.with_source(warrant, max_stages=stages).run()
    assert (status["status"], status["stage"]) == ("complete", stages)


def test_an_exhausted_project_says_what_it_needs_and_a_vain_resume_costs_nothing(
    warrant: Workspace, model: ScriptedModel
) -> None:
    warrant.env["WARRANT_MODEL_PRICE"] = "3,15"
    model.otherwise = spendthrift
    project = warrant.new(max_usd=0.3, stall_limit=0)
    stopped, calls = project.run(), len(model.turns)
    found = re.search(r"at least \$([\d.]*\d)", stopped["reason"])
    assert found and stopped["status"] == "exhausted"
    for _ in range(2):
        again = project.run()
        assert (again["status"], again["stage"], len(model.turns)) == ("exhausted", stopped["stage"], calls)

    project.do("set", "--max-usd", 0.301)
    assert found[0] in project.status()["reason"]
    project.do("set", "--max-usd", found[1])
    assert "Press Resume" in project.status()["reason"]
    lab = warrant.serve()
    page = lab.get(f"/projects/{project}").text
    assert "Press Resume" in page and "A budget is spent" not in page
    lab.stop()
    assert project.run()["spent_usd"] <= float(found[1]) and len(model.turns) > calls


@pytest.mark.parametrize(("flag", "cap"), [("--max-stages", 10), ("--max-tokens", 60_000), ("--max-usd", 0.06)])
def test_the_cap_that_a_stop_asks_for_is_enough_for_another_call(
    warrant: Workspace, model: ScriptedModel, flag: str, cap: float
) -> None:
    project = warrant.new(stall_limit=0)
    project.do("set", flag, cap)
    reason = project.run()["reason"]
    for _ in range(2):
        found, calls = re.search(r"at least \$?([\d.,]*\d)", reason), len(model.turns)
        assert found, reason
        project.do("set", flag, found[1].replace(",", ""))
        assert "Press Resume" in project.status()["reason"]
        reason = project.run()["reason"]
        assert len(model.turns) > calls, reason


def test_an_audit_that_the_user_asks_for_keeps_to_the_cap(warrant: Workspace, model: ScriptedModel) -> None:
    project = study.with_source(warrant, max_usd=0.001)
    claim = ["--text", "Distant discs exchange less.", "--source", "S1", "--quote", study.QUOTE]
    assert "cap" in str(project.do("claim", *claim, code=None)) and not model.turns


def test_a_cap_that_is_lowered_during_a_run_holds(warrant: Workspace, model: ScriptedModel) -> None:
    def lower(turn: Turn) -> Answer:
        project.do("set", "--max-usd", 0.001)
        return call("show", what="plan")

    project, model.upcoming = warrant.new(), [lower]
    assert project.run()["status"] == "exhausted" and len(model.turns) == 1


def test_a_cap_too_small_for_one_call_burns_no_stage(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new(max_usd=0.001)
    stages = [project.run()["stage"] for _ in range(3)]
    assert len(set(stages)) == 1 and not model.turns and "at least" in project.status()["reason"]


@pytest.mark.parametrize("flag", ["--max-usd", "--max-hours"])
@pytest.mark.parametrize("value", ["NaN", "inf", "-1"])
def test_a_cap_that_is_no_amount_is_refused(warrant: Workspace, flag: str, value: str) -> None:
    project = warrant.new(max_usd=5)
    before = project.rows()
    assert warrant.run("set", project, f"{flag}={value}", code=None).code and project.rows() == before
    assert warrant.run("new", "--title", "Another", "--question", "Why?", f"--max-usd={value}", code=None).code


@pytest.mark.parametrize("stages", [1_000_000_000, 4_294_967_295])
def test_a_huge_cap_on_stages_does_not_overflow(warrant: Workspace, model: ScriptedModel, stages: int) -> None:
    warrant.new(max_stages=stages).run(1)
    assert f"by stage {stages * 9 // 10}" in model.turns[0].brief


def test_keep_alives_do_not_hold_a_call_past_the_cap_on_hours(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = lambda turn: KeepAlives()
    project = warrant.new()
    project.do("set", "--max-hours", 0.0004)
    status = project.run()
    assert status["status"] == "exhausted" and "hour" in status["reason"] and len(model.turns) <= 1


def test_a_cap_holds_where_text_is_dense_in_tokens(warrant: Workspace, model: ScriptedModel) -> None:
    def answer(turn: Turn) -> Reply:
        return Reply([finish()], input_tokens=int(turn.size / 1.5), output_tokens=turn.room)

    model.otherwise = answer
    warrant.env["WARRANT_MODEL_PRICE"] = "10,10"
    for cap in (0.1, 0.12, 0.14, 0.16, 0.18, 0.2):
        project = warrant.new(max_usd=cap, stall_limit=0)
        status = project.run()
        assert status["spent_usd"] <= cap or len(project.events("model_call")) == 1, cap
