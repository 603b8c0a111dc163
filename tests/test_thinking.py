"""Models that think: their effort, their room, and what changes after a reply that was all thought."""

from itertools import pairwise
from typing import Any

import pytest

from support.model import PROVIDERS, ScriptedModel, Turn
from support.replies import Answer, Failure, Reply, finish
from support.workspace import Workspace

each_protocol = pytest.mark.parametrize("provider", PROVIDERS)


def only_thought(turn: Turn) -> Reply:
    return Reply(thinking="Let me think again.", cut_off=True, output_tokens=turn.room)


@each_protocol
def test_a_role_has_its_own_effort_and_its_thinking_is_logged(
    warrant: Workspace, model: ScriptedModel, provider: str
) -> None:
    warrant.env["WARRANT_MODEL"] = f"{provider}/scripted"
    model.on("planner", Reply([finish("hypothesis")], thinking="Perhaps the gap governs it."))
    project = warrant.new(parallel_stages=1)
    project.do("set", "--role-effort", "planner=low")
    project.run(2)
    assert [(turn.role, turn.effort) for turn in model.turns] == [("planner", "low"), ("theorist", "high")]
    assert provider == "compat" or "summar" in str(
        model.turns[0].body.get("thinking") or model.turns[0].body["reasoning"]
    )
    assert "Perhaps the gap governs it." in warrant.serve().get(f"/projects/{project}/stages/1").text


def test_the_labs_effort_yields_to_a_projects_and_nonsense_is_refused(warrant: Workspace, model: ScriptedModel) -> None:
    model.on("planner", finish("hypothesis"))
    project = warrant.new()
    project.do("set", "--role-effort", "theorist=max")
    project.run(2, env={"WARRANT_MODEL_EFFORT": "default"})
    assert [turn.effort for turn in model.turns] == [None, "max"]
    for nonsense in ("wizard=low", "scout=very hard", "scout"):
        assert warrant.run("set", project, "--role-effort", nonsense, code=None).code


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_hosted_model_has_room_to_think(warrant: Workspace, model: ScriptedModel, provider: str) -> None:
    warrant.new().run(1, env={"WARRANT_MODEL": f"{provider}/scripted"})
    assert model.turns[0].room >= 32_000


@pytest.mark.parametrize("provider", [*PROVIDERS, "ollama"])
def test_a_reply_cut_in_thought_gets_more_room_which_the_role_keeps(
    warrant: Workspace, model: ScriptedModel, provider: str
) -> None:
    model.pages["/api/ps"] = {"models": [{"name": "scripted", "context_length": 16_384}]}
    model.on("planner", lambda turn: only_thought(turn) if turn.room <= model.turns[0].room else finish())
    project = warrant.new(parallel_stages=1)
    status = project.run(2, env={"WARRANT_MODEL": f"{provider}/scripted"})
    first, second, next_stage = model.of("planner")
    assert status["wasted_stages"] == 0 and first.room < second.room == next_stage.room
    assert first.effort == second.effort, "a change of effort would lose the cache"


@each_protocol
def test_a_reply_cut_at_the_output_limit_gets_less_effort(
    warrant: Workspace, model: ScriptedModel, provider: str
) -> None:
    model.otherwise = lambda turn: finish() if turn.effort == "low" else only_thought(turn)
    settings = {"WARRANT_MODEL": f"{provider}/scripted", "WARRANT_MODEL_OUTPUT": "4000"}
    assert warrant.new().run(1, env=settings)["wasted_stages"] == 0
    assert [(turn.room, turn.effort) for turn in model.turns] == [(4000, "medium"), (4000, "low")]


@pytest.mark.parametrize("name", ["anthropic/claude-opus-5-5", "openai/gpt-5.4", "compat/scripted"])
def test_endless_thinking_stops_the_run_long_before_the_cap(
    warrant: Workspace, model: ScriptedModel, name: str
) -> None:
    model.otherwise = only_thought
    status = warrant.new(max_usd=10).run(code=1, env={"WARRANT_MODEL": name, "WARRANT_MODEL_PRICE": "4,20"})
    assert status["status"] == "failed" and "thinking" in status["reason"] and status["spent_usd"] < 4
    assert all((before.room, before.effort) != (after.room, after.effort) for before, after in pairwise(model.turns))


def listing(**entry: Any) -> dict[str, Any]:
    return {"/v1/models": {"data": [{"id": "scripted"} | entry, {"id": "another"}]}}


@pytest.mark.parametrize(
    ("provider", "pages", "output"),
    [
        ("anthropic", listing(max_input_tokens=24_000, max_tokens=3000), 3000),
        ("anthropic", {"/v1/models/scripted": {"max_input_tokens": 24_000, "max_tokens": 3000}}, 3000),
        ("compat", listing(max_model_len=24_000), 12_000),
        ("compat", listing(context_window=24_000, max_completion_tokens=3000), 3000),
        ("compat", listing(top_provider={"context_length": 24_000, "max_completion_tokens": 3000}), 3000),
        ("compat", {"/props": {"default_generation_settings": {"n_ctx": 24_000}}}, 12_000),
        ("ollama", {"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 24_000}]}}, 12_000),
    ],
    ids=["Anthropic", "an alias at Anthropic", "vLLM", "Groq", "OpenRouter", "llama.cpp", "Ollama"],
)
def test_the_window_and_output_limit_come_from_the_server(
    warrant: Workspace, model: ScriptedModel, provider: str, pages: dict[str, Any], output: int
) -> None:
    model.pages, model.upcoming = pages, [only_thought]
    lab = warrant.serve(env={"WARRANT_MODEL": f"{provider}/scripted"})
    project = lab.create(max_stages=3)
    lab.post(f"/api/v1/projects/{project}/commands", {"command": "run", "stages": 1})
    lab.wait_until(project, "paused")
    assert max(turn.room for turn in model.turns) == output and "24,000" in lab.get("/setup").text


@pytest.mark.parametrize(
    ("provider", "part", "complaint"),
    [
        ("anthropic", "'adaptive'", "adaptive thinking is not supported on this model"),
        ("anthropic", "'effort'", "This model does not support the effort parameter."),
        ("anthropic", "'max_tokens': 32000", "max_tokens: 32000 > 8192, which is the maximum allowed number of tokens"),
        ("openai", "'summary': 'auto'", "Your organization must be verified to generate reasoning summaries."),
        ("openai", "'effort'", "Unsupported parameter: 'reasoning.effort' is not supported with this model."),
        ("compat", "'reasoning_effort'", "`reasoning_effort` must be one of `none` or `default`"),
        ("ollama", "'reasoning_effort'", '"scripted" does not support thinking'),
    ],
)
def test_what_a_model_refuses_about_thinking_is_left_out_from_then_on(
    warrant: Workspace, model: ScriptedModel, provider: str, part: str, complaint: str
) -> None:
    def answer(turn: Turn) -> Answer:
        return Failure(400, complaint) if part in str(turn.body) else finish()

    model.otherwise = answer
    project = warrant.new(parallel_stages=1)
    assert project.run(2, env={"WARRANT_MODEL": f"{provider}/scripted"})["stage"] == 2
    assert [part in str(turn.body) for turn in model.turns] == [True, False, False]
    assert complaint in project.read("logs/warrant.log")


def test_a_server_that_would_drop_tools_is_given_a_schema(warrant: Workspace, model: ScriptedModel) -> None:
    model.pages["/props"] = {"chat_template_caps": {"supports_tools": False}}
    warrant.new().run(1)
    assert not model.turns[0].tools and model.turns[0].body["response_format"]["type"] == "json_schema"
