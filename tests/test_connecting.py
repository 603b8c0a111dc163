"""Connecting a model in Setup, and `warrant doctor --probe`.

Wherever a test expects an address to be dropped, no provider's key is set, so nothing can leave the machine.
"""

import socket
from collections.abc import Iterator
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from support.browser import Visitor, press
from support.browser import chromium as chromium
from support.browser import visitor as visitor
from support.lab import PROJECTS, Lab, Response
from support.model import PROVIDERS, ScriptedModel, Turn
from support.replies import Answer, Failure, Reply, call, finish
from support.workspace import Workspace

KEY = "dummy-key-for-the-scripted-model"
NEEDS_WORKSPACE = "This API key is not scoped to a workspace, so it must include the anthropic-workspace-id header."


def serving(turn: Turn) -> Answer:
    if turn.body["model"] not in ("scripted", "other"):
        return Failure(404)
    made = call("report", ready=True) if "report" in turn.tools else finish("hypothesis")
    return Reply([made], input_tokens=1000, output_tokens=1000)


def start_server() -> Iterator[ScriptedModel]:
    scripted = ScriptedModel()
    scripted.root, scripted.otherwise = "/v1/", serving
    yield scripted
    scripted.close()


# Unlike `model`, these are unknown to the workspace until the test connects them.
server = pytest.fixture(start_server, name="server")
second = pytest.fixture(start_server, name="second")


def connect(lab: Lab, **fields: str) -> Response:
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    return lab.request("POST", "/model", urlencode(fields).encode(), headers)


def run_in(lab: Lab, project: object, stages: int = 1) -> None:
    assert lab.post(f"{PROJECTS}/{project}/commands", {"command": "run", "stages": stages}).status == 200
    lab.wait_until(project, "paused")


@pytest.mark.parametrize("provider", [*PROVIDERS, "ollama"])
def test_connect_and_doctor_each_make_one_tiny_call_and_say_its_cost(
    warrant: Workspace, lab: Lab, server: ScriptedModel, provider: str
) -> None:
    assert connect(lab, model=f"{provider}/scripted", url=server.url, key=KEY, price="5,15").status == 303
    [turn] = server.turns
    assert turn.tools and turn.size < 1000 and turn.room <= 2048 and "cost $0.02" in lab.get("/").text
    warrant.run("doctor", code=None)
    assert len(server.turns) == 1
    assert "cost $0.02" in warrant.run("doctor", "--probe", code=None).out and len(server.turns) == 2


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("field", ["url", "model", "key", "price", "context", "headers"])
def test_a_fault_is_refused_by_its_field_and_nothing_is_kept(
    lab: Lab, server: ScriptedModel, provider: str, field: str
) -> None:
    fields = {"model": f"{provider}/scripted", "url": server.url, "key": KEY}
    wrong = {"url": f"{server.origin}/v2", "model": f"{provider}/absent", "price": "free", "context": "7"}
    fields[field] = wrong.get(field, "wrong")
    if field == "key":
        server.upcoming = [Failure(401, "Incorrect key.")]
    refused = connect(lab, **fields)
    assert refused.json["field"] == field and "WARRANT_" not in refused.json["error"], refused.text
    assert "No model is connected" in lab.get("/setup").text


def test_the_probe_names_the_setting_at_fault_and_fails(warrant: Workspace, server: ScriptedModel) -> None:
    wrong_path = {"WARRANT_MODEL": "compat/scripted", "WARRANT_MODEL_URL": f"{server.origin}/v2"}
    assert "WARRANT_MODEL_URL" in warrant.run("doctor", "--probe", code=1, env=wrong_path).out
    role = server.settings | {"WARRANT_MODEL_FOR_SCOUT": "compat/absent"}
    assert "no model absent" in warrant.run("doctor", "--probe", code=1, env=role).out


def test_a_server_that_has_stopped_is_a_fault_of_the_address(lab: Lab) -> None:
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        refused = connect(lab, model="compat/scripted", url=f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1")
    assert refused.json["field"] == "url"


def test_a_model_that_calls_no_tool_is_said_to(lab: Lab, server: ScriptedModel) -> None:
    server.upcoming = [Reply(text="Ready.")]
    connect(lab, model="compat/scripted", url=server.url)
    assert "called no tool" in lab.get("/").text


def test_a_test_call_that_the_model_refuses_is_not_passed_over(lab: Lab, server: ScriptedModel) -> None:
    server.upcoming = [Failure(400, "Blocked by this deployment's filter.", details={"code": "content_filter"})]
    assert "Blocked by this" in connect(lab, model="compat/scripted", url=server.url).json["error"]


def test_a_workspace_header_is_asked_for_sent_and_kept_secret(
    warrant: Workspace, lab: Lab, server: ScriptedModel
) -> None:
    server.otherwise = lambda turn: (
        serving(turn) if turn.headers.get("anthropic-workspace-id") == "wrkspc_01" else Failure(400, NEEDS_WORKSPACE)
    )
    fields = {"model": "anthropic/scripted", "url": server.url, "key": KEY}
    assert connect(lab, **fields).json["field"] == "headers"
    assert connect(lab, **fields, headers="anthropic-workspace-id: wrkspc_01").status == 303
    assert "wrkspc_01" not in lab.get("/setup").text
    lab.stop()
    assert warrant.new().run(1)["stage"] == 1


def test_a_form_without_scripts_carries_nothing_to_another_provider(lab: Lab, server: ScriptedModel) -> None:
    shown = {"url": server.url, "price": "0,0", "context": "9000"}
    connect(lab, model="compat/scripted", key=KEY, **shown)
    refused = connect(lab, model="anthropic/claude-sonnet-5-5", shown="compat/scripted", **shown)
    assert refused.json["field"] == "key" and len(server.turns) == 1


@pytest.mark.parametrize("provider", ["compat", "anthropic"])
def test_secrets_do_not_follow_to_another_server(
    lab: Lab, server: ScriptedModel, second: ScriptedModel, provider: str
) -> None:
    connect(lab, model="compat/scripted", url=server.url, key=KEY, headers=f"x-team: {KEY}", price="0,0")
    assert connect(lab, model=f"{provider}/scripted", url=second.url, price="0,0").status == 303
    assert KEY not in str(second.turns[0].headers)
    assert ("; free" in lab.get("/setup").text.partition("Other models")[0]) == (provider == "compat")


def test_changing_the_provider_clears_the_form_and_a_fault_marks_its_field(
    visitor: Visitor, warrant: Workspace, server: ScriptedModel
) -> None:
    found = warrant.write("bin/claude", "#!/bin/sh\n")
    found.chmod(0o755)
    lab = warrant.serve(env={"PATH": f"{found.parent}:{warrant.env['PATH']}"})
    connect(lab, model="compat/scripted", url=server.url, key=KEY, price="0,0", context="9000")
    page = visitor.open(f"{lab.url}/setup")
    fields = [page.locator(f"#connect [name={name}]") for name in ("url", "price", "context")]
    expect(fields[0]).to_have_value(server.url)
    press(page, "claude-cli")
    for field in fields:
        expect(field).to_have_value("")

    page.goto(f"{lab.url}/setup")
    visitor.expected.append("status of 4")
    page.get_by_label("Model", exact=True).fill("anthropic/claude-sonnet-5-5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Key: ")
    expect(page.locator("#connect [name=key]")).to_be_focused()
    for field in fields:
        expect(field).to_have_value("")
    assert len(server.turns) == 1


def test_a_roles_model_gets_its_own_connection_and_price(
    visitor: Visitor, warrant: Workspace, lab: Lab, server: ScriptedModel, second: ScriptedModel
) -> None:
    connect(lab, model="compat/scripted", url=server.url, key=KEY, price="3,15")
    project = warrant.new()
    project.do("set", "--role-model", "theorist=compat/other")
    page = visitor.open(f"{lab.url}/projects/{project}")
    page.get_by_role("link", name="Enter its price").click()
    expect(page.get_by_label("Model", exact=True)).to_have_value("compat/other")
    page.get_by_label("Base URL").fill(second.url)
    page.get_by_label("Price").fill("10,50")
    press(page, "Connect")
    expect(page.locator("#others")).to_contain_text("$10 in and $50 out")
    assert "Enter its price" not in lab.get(f"/projects/{project}").text
    lab.stop()
    assert project.run(2)["spent_usd"] == pytest.approx(0.018 + 0.06)
    assert second.turns[-1].role == "theorist" and KEY not in str([turn.headers for turn in second.turns])


def test_correcting_the_path_keeps_the_key_and_the_query(warrant: Workspace, lab: Lab, server: ScriptedModel) -> None:
    query = "?api-version=2026-01-01&code="
    connect(lab, model="compat/scripted", url=f"{server.url}{query}a-secret-code", key=KEY)
    page = lab.get("/setup").text
    assert f"{server.url}?api-version=2026-01-01" in page and "a-secret-code" not in page
    server.root = "/v2/"
    assert connect(lab, model="compat/scripted", url=f"{server.origin}/v2{query}hidden").status == 303
    lab.stop()
    warrant.new().run(1)
    last = server.turns[-1]
    assert last.path == f"/v2/chat/completions{query}a-secret-code" and KEY in last.headers["authorization"]


def test_azure_gets_its_key_in_its_own_header(lab: Lab, server: ScriptedModel) -> None:
    server.root = "/openai/"
    connect(lab, model="compat/other", url=f"{server.origin}/openai/deployments/other?api-version=1", key=KEY)
    assert server.turns[0].headers["api-key"] == KEY


def test_setup_says_that_the_environments_model_wins_at_the_next_start(
    warrant: Workspace, server: ScriptedModel, second: ScriptedModel
) -> None:
    lab = warrant.serve(env=server.settings)
    assert connect(lab, model="compat/other", url=second.url).status == 303
    assert "sets WARRANT_MODEL, WARRANT_MODEL_URL" in lab.get("/setup").text
    run_in(lab, lab.create())
    assert second.of("planner") and not server.turns


@pytest.mark.parametrize("typed", ["", "a-key-typed-in-setup"])
def test_a_key_alone_in_the_environment_keeps_the_saved_connection(
    warrant: Workspace, server: ScriptedModel, typed: str
) -> None:
    warrant.env["WARRANT_MODEL_KEY"] = KEY
    lab = warrant.serve()
    assert "WARRANT_MODEL_KEY" in lab.get("/setup").text
    assert connect(lab, model="compat/scripted", shown="", url=server.url, key=typed).status == 303
    lab.stop()
    warrant.new().run(1)
    assert [turn.headers.get("authorization") for turn in server.turns] == [f"Bearer {typed or KEY}"] * 2
