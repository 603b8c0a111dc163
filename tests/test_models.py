"""The back ends, their failures, and the caps on what they may cost."""

import json
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from support import namespace
from support.model import ScriptedModel, Turn
from support.processes import descendants, have_ended
from support.replies import Answer, Call, Failure, Reply, Silence, call, finish
from support.waiting import wait_for
from support.workspace import Workspace

KEY = "dummy-key-for-the-scripted-model"
AT_ONCE = {"Retry-After": "0"}
QUESTION = call("record_question", question="Does the gap matter?")


def action(made: Call) -> str:
    return json.dumps({"tool": made.name, "args": made.arguments})


@pytest.mark.parametrize(
    ("name", "variable", "path", "header"),
    [
        ("compat/x", "WARRANT_MODEL_KEY", "/v1/chat/completions", "authorization"),
        ("anthropic/x", "ANTHROPIC_API_KEY", "/v1/messages", "x-api-key"),
        ("openai/x", "OPENAI_API_KEY", "/v1/responses", "authorization"),
    ],
)
def test_each_protocol_carries_a_tool_call_and_its_result(
    warrant: Workspace, model: ScriptedModel, name: str, variable: str, path: str, header: str
) -> None:
    model.upcoming = [Reply([QUESTION], "I wonder.", input_tokens=1000), Reply([finish()], input_tokens=2000)]
    project = warrant.new()
    status = project.run(1, env={"WARRANT_MODEL": name, variable: KEY, "WARRANT_MODEL_PRICE": "2,10"})
    first, second = model.turns
    assert first.path == path and KEY in first.headers[header] and "Recorded as Q1" in second.result
    assert (first.system, first.tools) == (second.system, second.tools)
    assert status["spent_usd"] == pytest.approx((3000 * 2 + 40 * 10) / 1e6)
    assert not any(KEY.encode() in file.read_bytes() for file in project.folder.rglob("*") if file.is_file())


def test_anthropic_prompts_are_cached_and_cached_tokens_cost_less(warrant: Workspace, model: ScriptedModel) -> None:
    model.upcoming = [Reply([finish()], input_tokens=100, cached_tokens=10_000, output_tokens=10)]
    status = warrant.new().run(1, env={"WARRANT_MODEL": "anthropic/claude-x", "ANTHROPIC_API_KEY": KEY})
    assert "cache_control" in json.dumps(model.turns[0].body)
    assert status["spent_usd"] == pytest.approx((100 + 1000 + 10) / 1e6)


@pytest.mark.parametrize("name", ["ollama/qwen3:8b", "compat/qwen3:8b"])
def test_a_local_model_needs_no_key_and_gets_nobody_elses(warrant: Workspace, model: ScriptedModel, name: str) -> None:
    proxy = ScriptedModel()
    settings = {"WARRANT_MODEL": name, "OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "HTTP_PROXY": proxy.origin}
    warrant.new().run(1, env=settings)
    proxy.close()
    [turn] = model.turns
    assert turn.body["model"] == "qwen3:8b" and KEY not in str(turn.headers) and not proxy.turns


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", '<think>Not {{"tool": "yield"}}.</think>\n{}'])
def test_a_model_without_tool_calls_acts_through_json(warrant: Workspace, model: ScriptedModel, wrapping: str) -> None:
    def answer(turn: Turn) -> Answer:
        if turn.tools:
            return Failure(400, "scripted does not support tools")
        return Reply(text=wrapping.format(action(finish() if turn.step else QUESTION)))

    model.otherwise = answer
    project = warrant.new()
    project.run(1)
    _, first, second = model.turns
    assert "record_question" in json.dumps(first.body["response_format"]) and "Recorded as Q1" in second.result
    assert project.stages()[0]["outcome"] == "finished"


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (Reply(text="I would plan carefully."), "no tool"),
        (Reply([QUESTION], cut_off=True), "cut off"),
        (Call("record_question", r'{"question": "Is it \alpha + \beta?"}'), "backslash"),
        (Call("record_question", r'{"question": "Is it \beta?"}'), "backslash"),
        (Call("record_question", '{"question": ' + "[" * 9999), "refused"),
        (call("record_question", question=7), "question"),
    ],
    ids=["prose", "cut off", "alpha", "beta", "nested", "wrong type"],
)
def test_a_malformed_reply_is_asked_again_then_wastes_the_stage(
    warrant: Workspace, model: ScriptedModel, reply: Answer, complaint: str
) -> None:
    model.otherwise = lambda turn: reply
    project = warrant.new()
    status = project.run(1)
    assert complaint in model.turns[1].result and not project.changes("question")
    assert (status["wasted_stages"], status["model_calls"]) == (1, 3)


def test_passing_failures_are_tried_again(warrant: Workspace, model: ScriptedModel) -> None:
    model.upcoming = [
        Failure(429, headers={"Retry-After": "1"}),
        Failure(529, headers=AT_ONCE),
        Reply([QUESTION], broken=True),
    ]
    project, began = warrant.new(), time.monotonic()
    assert project.run(1)["wasted_stages"] == 0
    assert time.monotonic() - began >= 1 and not project.changes("question")
    assert [charge["usd"] > 0 for charge in project.events("model_call")] == [False, False, True, True]


def test_retries_are_bounded_and_the_project_resumes(warrant: Workspace, model: ScriptedModel) -> None:
    model.on("planner", Failure(503, "Overloaded.", AT_ONCE))
    project = warrant.new()
    status = project.do("run", "--no-wait", code=1)
    assert status["status"] == "failed" and "Overloaded" in status["reason"] and len(model.turns) <= 10
    model.rules.clear()
    assert project.run(1)["stage"] == 1


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_key_is_named_and_not_tried_again(warrant: Workspace, model: ScriptedModel, status: int) -> None:
    model.otherwise = lambda turn: Failure(status, f"Incorrect key {KEY}.")
    project = warrant.new()
    failed = warrant.run("run", project, "--json", code=1, env={"WARRANT_MODEL_KEY": KEY})
    assert "WARRANT_MODEL_KEY" in failed.json["reason"] and len(model.turns) == 1
    assert KEY not in failed.out + failed.err + project.read("ledger.jsonl") + project.read("logs/warrant.log")


def test_silence_times_out_and_the_log_says_what_is_awaited(warrant: Workspace, model: ScriptedModel) -> None:
    model.upcoming = [Silence()]
    project = warrant.new()
    assert project.run(1, env={"WARRANT_MODEL_TIMEOUT": "1"})["stage"] == 1
    assert "1 s" in project.events("model_call")[0]["error"]
    assert "waiting for compat/scripted" in project.read("logs/warrant.log")


def test_an_oversized_reply_is_dropped(warrant: Workspace, model: ScriptedModel) -> None:
    model.upcoming = [Reply([finish()], text="x" * (2 << 20))]
    project = warrant.new()
    project.run(1)
    assert project.events("model_call")[0]["error"] and len(project.read("ledger.jsonl")) < 100_000


def test_a_window_smaller_than_assumed_is_found_by_halving(warrant: Workspace, model: ScriptedModel) -> None:
    refusal = Failure(400, "This model's maximum context length is 8192 tokens.")
    model.otherwise = lambda turn: refusal if turn.size // 4 + turn.body["max_tokens"] > 8192 else finish()
    project = warrant.new()
    assert project.run(2).items() >= {"stage": 2, "wasted_stages": 0}.items()
    assert {stage["outcome"] for stage in project.stages()} == {"finished"}
    model.otherwise = lambda turn: refusal
    failed = project.run(code=1)
    assert failed["stage"] == 2 and "8192" in failed["reason"] and "WARRANT_MODEL_CONTEXT" in failed["reason"]


def test_the_time_cap_holds_inside_a_stage(warrant: Workspace, model: ScriptedModel) -> None:
    def dawdle(turn: Turn) -> Answer:
        time.sleep(0.4)
        return call("show", what="plan")

    model.otherwise = dawdle
    project = warrant.new()
    project.do("set", "--max-hours", 0.0001)
    assert project.run()["status"] == "exhausted" and len(model.turns) <= 1


def test_no_call_follows_one_that_broke_the_cap(warrant: Workspace, model: ScriptedModel) -> None:
    model.otherwise = lambda turn: Reply([QUESTION], input_tokens=10_000_000)
    project = warrant.new(max_usd=0.01)
    status = project.run(env={"WARRANT_MODEL_PRICE": "0.1,0.1"})
    assert status["status"] == "exhausted" and status["paper_pages"]
    assert project.run()["status"] == "exhausted" and len(model.turns) == 1


@pytest.mark.parametrize(
    ("cap", "spent", "limit"), [("max_usd", "spent_usd", 0.02), ("max_tokens", "spent_tokens", 20_000)]
)
def test_a_call_that_might_pass_a_cap_is_not_made(
    warrant: Workspace, model: ScriptedModel, cap: str, spent: str, limit: float
) -> None:
    model.otherwise = lambda turn: Reply([call("show", what="plan")], output_tokens=turn.body["max_tokens"])
    status = warrant.new("A study", "Why?", **{cap: limit}).run()
    assert status["status"] == "exhausted" and 0 < status[spent] <= limit


def test_an_unknown_price_is_not_taken_as_zero(warrant: Workspace, model: ScriptedModel) -> None:
    project = warrant.new(max_tokens=15_000)
    done = warrant.run("run", project, "--json", env={"WARRANT_MODEL_PRICE": ""})
    assert done.json["status"] == "exhausted" and done.json["unpriced_calls"] == len(model.turns) > 0
    assert "token cap" in done.err


def claude_settings(model: ScriptedModel) -> dict[str, str]:
    unset = {"WARRANT_MODEL_URL": "", "WARRANT_MODEL_PRICE": ""}
    return unset | {"WARRANT_MODEL": "claude-cli", "ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_API_KEY": KEY}


def test_claude_cli_runs_with_its_own_tools_off(warrant: Workspace) -> None:
    result = {"type": "result", "subtype": "success", "is_error": False, "result": action(finish())}
    result |= {"total_cost_usd": 0.25, "usage": {"input_tokens": 9}}
    script = f"#!/bin/sh\nprintf '[%s]' \"$@\" >{warrant.root}/flags\ncat >/dev/null\ncat {warrant.root}/result\n"
    warrant.write("result", json.dumps(result) + "\n")
    fake = warrant.write("bin/claude", script)
    fake.chmod(0o755)
    status = warrant.new().run(1, env={"WARRANT_MODEL": "claude-cli", "PATH": f"{fake.parent}:{warrant.env['PATH']}"})
    assert (status["spent_usd"], status["wasted_stages"]) == (0.25, 0)
    assert "[--tools][]" in (warrant.root / "flags").read_text()


@pytest.mark.long
def test_the_real_claude_cli_serves_as_a_model(
    warrant: Workspace, model: ScriptedModel, request: pytest.FixtureRequest, tmp_path: Path
) -> None:
    if not namespace.enter(request, tmp_path):
        return
    warrant.env |= claude_settings(model)
    private = warrant.write("private.txt", "Nobody attached this.")
    project = warrant.new(question=f"What does @{private} say?")
    project.do("note", f"See @{private}")
    model.upcoming = [Reply(text=action(QUESTION)), Reply(text=action(finish()))]
    status = project.run(1)
    assert status["wasted_stages"] == 0 and status["spent_usd"] > 0 and project.changes("question")
    assert [(turn.role, turn.tools) for turn in model.turns] == [("planner", {})] * 2
    assert "Nobody attached" not in json.dumps([turn.body for turn in model.turns])

    model.otherwise = lambda turn: Failure(401, "invalid x-api-key")
    assert "claude" in project.run(code=1)["reason"] and len(model.turns) == 3

    model.otherwise = lambda turn: Silence()
    running = warrant.spawn("run", project)
    wait_for(lambda: len(model.turns) == 4)
    children = descendants(running.pid)
    running.kill()
    wait_for(lambda: have_ended(children), "claude to end with its parent", 10)


def blocks_of(turn: Turn) -> list[dict[str, Any]]:
    """In the order in which the cache reads them."""
    contents = [turn.body["system"], *(message["content"] for message in turn.messages)]
    return [block for content in contents for block in ([{"text": content}] if isinstance(content, str) else content)]


@pytest.mark.long
@pytest.mark.parametrize("name", ["claude-opus-5-5", "claude-haiku-4-5"])
def test_the_real_claude_cli_sends_the_history_as_a_cached_prefix(
    warrant: Workspace, model: ScriptedModel, request: pytest.FixtureRequest, tmp_path: Path, name: str
) -> None:
    if not namespace.enter(request, tmp_path):
        return
    warrant.env |= claude_settings(model) | {"WARRANT_MODEL": f"claude-cli/{name}"}
    model.upcoming = [
        Reply(text=action(made), thinking="The gap may matter.")
        for made in (QUESTION, call("show", what="plan"), finish())
    ]
    project = warrant.new()
    assert project.run(1)["wasted_stages"] == 0 and len(model.turns) == 3
    for earlier, later in pairwise(map(blocks_of, model.turns)):
        marks = [at for at, block in enumerate(earlier) if "cache_control" in block]
        end = max(at for at, block in enumerate(earlier) if block.get("text", "").startswith("<user>"))
        assert end in marks and len(marks) <= 4
        assert {earlier[at]["cache_control"].get("ttl", "5m") for at in marks} == {"5m"}
        assert [block["text"] for block in earlier[: end + 1]] == [block["text"] for block in later[: end + 1]]
    assert "The gap may matter." in warrant.serve().get(f"/projects/{project}/stages/1").text
