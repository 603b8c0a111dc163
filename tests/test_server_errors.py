"""Outages, parse errors and refusals, in the shapes that each service gives them."""

from typing import Any

import pytest

from support import study
from support.model import PROVIDERS, ScriptedModel
from support.replies import Answer, Failure, Reply, Stream, finish
from support.waiting import wait_for
from support.workspace import Workspace

AT_ONCE = {"Retry-After": "0"}
WHY = "This could enable harm."
OPENING = {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 900, "output_tokens": 1}}}
FIRST_WORD = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "So"}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
GROQ = {"type": "invalid_request_error", "code": "tool_use_failed", "failed_generation": "<function=finish>{"}
LLAMA = {"code": 500, "message": "Failed to parse input at pos 22: <tool_call>", "type": "server_error"}


def failed_response(code: str, message: str) -> Stream:
    response = {"status": "failed", "error": {"code": code, "message": message}, "usage": None}
    return Stream([{"type": "response.created", "response": {}}, {"type": "response.failed", "response": response}])


def chunk(text: str) -> dict[str, Any]:
    return {"system_fingerprint": "fp_ollama", "choices": [{"delta": {"content": text}, "finish_reason": None}]}


@pytest.mark.parametrize(
    ("provider", "error", "is_charged"),
    [
        ("anthropic", Stream([OPENING, OVERLOADED]), False),
        ("anthropic", Stream([OPENING, FIRST_WORD, OVERLOADED]), True),
        ("openai", failed_response("server_is_overloaded", "Busy."), False),
        ("openai", Stream([{"type": "error", "code": "rate_limit_exceeded", "message": "Try again in 5ms."}]), False),
        ("compat", Stream([{"error": {"code": 503, "message": "No instance is free."}}]), False),
    ],
    ids=["Anthropic", "Anthropic after a token", "OpenAI", "OpenAI's flat error", "chat"],
)
def test_an_error_inside_a_stream_is_retried_and_free_before_any_token(
    warrant: Workspace, model: ScriptedModel, provider: str, error: Answer, is_charged: bool
) -> None:
    model.upcoming = [error]
    project = warrant.new()
    assert project.run(1, env={"WARRANT_MODEL": f"{provider}/scripted"})["wasted_stages"] == 0
    assert [charge["usd"] > 0 for charge in project.events("model_call")] == [is_charged, True]


@pytest.mark.long
@pytest.mark.parametrize(
    "outage", [Failure(529, "Overloaded", AT_ONCE), Stream([OPENING, OVERLOADED])], ids=["529", "stream"]
)
def test_a_run_waits_out_an_outage_at_no_cost(warrant: Workspace, model: ScriptedModel, outage: Answer) -> None:
    model.on("planner", outage)
    project = warrant.new()
    running = warrant.spawn("run", project, "--stages", 1, env={"WARRANT_MODEL": "anthropic/scripted"})
    wait_for(lambda: "Waiting for the outage" in warrant.errors(running), "the run to say that it waits")
    assert project.status()["spent_usd"] == 0
    model.rules.clear()
    assert running.wait(120) == 0 and project.status().items() >= {"stage": 1, "status": "paused"}.items()


@pytest.mark.parametrize("how", ["pause", "signal"])
def test_a_run_waits_in_an_outage_until_it_is_paused(warrant: Workspace, model: ScriptedModel, how: str) -> None:
    model.on("planner", Failure(503, headers=AT_ONCE))
    project = warrant.new()
    running = warrant.spawn("run", project)
    wait_for(lambda: "Waiting for the outage" in warrant.errors(running), "the run to say that it waits")
    if how == "pause":
        project.do("pause")
    else:
        running.terminate()
    assert running.wait(60) == 0 and project.status().items() >= {"status": "paused", "spent_usd": 0}.items()


@pytest.mark.parametrize(
    ("provider", "error"),
    [
        ("openai", failed_response("insufficient_quota", "You exceeded your current quota.")),
        ("anthropic", Failure(400, "Your credit balance is too low to access the Anthropic API.")),
        ("ollama", Failure(500, "invalid JSON schema in format")),
        ("compat", Failure(500, "image input is not supported - hint: provide the mmproj")),
    ],
    ids=["quota", "credit", "schema", "image"],
)
def test_a_lasting_error_is_not_retried(warrant: Workspace, model: ScriptedModel, provider: str, error: Answer) -> None:
    model.on("planner", error)
    status = warrant.new().run(code=1, env={"WARRANT_MODEL": f"{provider}/scripted"})
    assert (status["status"], status["spent_usd"], len(model.turns)) == ("failed", 0, 1)


@pytest.mark.parametrize(
    ("provider", "error"),
    [
        ("compat", Failure(400, "Failed to call a function.", details=GROQ)),
        ("compat", Stream([{"error": GROQ | {"message": "Failed to call a function.", "status_code": 400}}])),
        ("compat", Stream([{"error": LLAMA}])),
        ("compat", Failure(500, "The model produced output that does not match the expected peg-native format")),
        ("ollama", Stream([chunk("So"), chunk("")])),
        ("compat", Stream([chunk("So"), chunk("")])),
        ("ollama", Failure(500, "invalid character 'o' looking for beginning of value", details={"type": "api_error"})),
    ],
    ids=["Groq", "Groq's stream", "llama.cpp's stream", "llama.cpp", "Ollama's stream", "Ollama as compat", "Ollama"],
)
def test_a_call_that_the_server_cannot_parse_is_told_to_the_model(
    warrant: Workspace, model: ScriptedModel, provider: str, error: Answer
) -> None:
    warrant.env["WARRANT_MODEL"] = f"{provider}/scripted"
    model.upcoming = [error]
    project = warrant.new()
    assert project.run(1)["wasted_stages"] == 0 and "could not be read" in model.turns[1].result
    model.otherwise = lambda turn: error
    assert project.run(1).items() >= {"status": "paused", "wasted_stages": 1}.items() and len(model.turns) == 5


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        *((provider, Reply(refusal=WHY)) for provider in PROVIDERS),
        ("openai", failed_response("bio_policy", WHY)),
        ("openai", Failure(400, WHY, details={"code": "cyber_policy"})),
        ("compat", Failure(400, WHY, details={"code": "content_filter"})),
    ],
    ids=[*PROVIDERS, "bio_policy", "cyber_policy", "Azure"],
)
def test_a_refusal_is_shown_with_its_explanation_and_not_sent_again(
    warrant: Workspace, model: ScriptedModel, provider: str, refusal: Answer
) -> None:
    warrant.env["WARRANT_MODEL"] = f"{provider}/scripted"
    model.otherwise = lambda turn: refusal
    project = warrant.new()
    status = project.run(code=1)
    assert WHY in status["reason"] and "attach papers" not in status["reason"] and len(model.turns) == 1
    assert WHY in warrant.serve().get(f"/projects/{project}").text


def test_one_refused_task_is_given_up_and_the_study_goes_on(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = study.review
    model.on("theorist", Reply(refusal=WHY), task="Design a toxin")
    project = study.with_source(warrant)
    study.plan(project, "(theorist) Design a toxin.")
    assert project.run(6)["stage"] == 6 and sum("Design a toxin" in turn.task for turn in model.turns) == 1
    assert WHY in warrant.serve().get(f"/projects/{project}").text


def test_a_refusing_auditor_is_not_asked_the_same_again(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = study.review
    model.on("auditor", Reply(refusal=WHY))
    project = study.with_source(warrant)
    status = project.run(20, code=None)
    briefs = [turn.brief for turn in model.of("auditor")]
    assert status["supported_claims"] == 0 and 0 < len(briefs) == len(set(briefs))
    assert WHY in warrant.serve().get(f"/projects/{project}").text


def test_a_resumed_project_asks_afresh_after_a_refusal(warrant: Workspace, model: ScriptedModel) -> None:
    model.upcoming = [Reply(refusal=WHY), finish()]
    project = warrant.new()
    project.run(code=1)
    assert project.run(1)["status"] == "paused" and project.stages()[-1]["outcome"] == "finished"
