"""What Warrant sends is what servers accept: by their schema subset, their SDKs' types and a real llama-server."""

import http.client
import json
import re
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

from support import study
from support.model import PROVIDERS, ScriptedModel, Turn
from support.pdf import make_pdf
from support.replies import Call, Reply, call, finish
from support.sdk_types import misfits
from support.tour import tour
from support.waiting import wait_for
from support.workspace import Workspace

KEYWORDS = {
    "object": {"properties", "required"},
    "array": {"items", "minItems", "maxItems"},
    "string": {"enum"},
    "number": {"minimum", "maximum"},
    "integer": {"minimum", "maximum"},
    "boolean": set(),
}
REQUEST_TYPES = {
    "anthropic": ("anthropic.types.message_create_params", "MessageCreateParamsStreaming"),
    "openai": ("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
    "compat": ("openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming"),
}


def unportable(schema: Any, path: str) -> Iterator[str]:
    """Each place where the schema leaves the subset that every server accepts."""
    if not isinstance(schema, dict):
        yield f"{path} is {schema}"
    elif schema.keys() - {"description"} == {"anyOf"}:
        for choice in schema["anyOf"]:
            yield from unportable(choice, f"{path}|")
    elif not isinstance(schema.get("type"), str) or schema["type"] not in KEYWORDS:
        yield f"{path} has no single type"
    else:
        properties = schema.get("properties", {})
        yield from (f"{path} has {name}" for name in schema.keys() - KEYWORDS[schema["type"]] - {"type", "description"})
        yield from (f"{path} offers {value}" for value in schema.get("enum", []) if not isinstance(value, str))
        yield from (f"{path} requires the unknown {name}" for name in set(schema.get("required", [])) - set(properties))
        yield from (f"{path} names {name}" for name in properties if not re.fullmatch(r"[\w.-]{1,64}", name))
        if schema["type"] == "array":
            yield from unportable(schema.get("items"), f"{path}[]")
        for name, part in properties.items():
            yield from unportable(part, f"{path}.{name}")


def test_every_roles_tools_keep_to_the_portable_subset(warrant: Workspace, model: ScriptedModel) -> None:
    turns = tour(warrant, model)
    tools = {f"{turn.role}/{name}": schema for turn in turns for name, schema in turn.tools.items()}
    assert {"auditor/verdict", "auditor/verdicts", "designer/record_design"} <= tools.keys()
    assert [fault for name, schema in tools.items() for fault in unportable(schema, name)] == []
    assert all(schema["type"] == "object" and "properties" in schema for schema in tools.values())
    efforts = {turn.role: turn.effort for turn in turns}
    assert [efforts[role] for role in ("theorist", "coder", "auditor", "scout")] == ["high", "high", "high", "low"]


def eventful_stage(warrant: Workspace, model: ScriptedModel, provider: str) -> list[Turn]:
    """Thinking, text, an image, refused and malformed calls, a reply with no call, and two that are cut off."""
    warrant.env |= {"WARRANT_MODEL": f"{provider}/scripted", "WARRANT_MODEL_IMAGES": "true"}
    warrant.env["WARRANT_MODEL_CONTEXT"] = "64000"
    look = call("read_source", source="S1", page=1, picture=True)
    model.upcoming = [
        Reply([look, study.NOTE], "I will look.", thinking="The page may hold a figure."),
        Reply([call("read_source", source="S9"), Call("take_notes", '{"notes": [')], thinking="Now another."),
        Reply(text="That went wrong.", thinking="I should say so."),
        Reply([look]),
        Reply(thinking="On and on.", cut_off=True),
        Reply([Call("take_notes", '{"notes": [{"sou')], "Noting.", thinking="Briefly.", cut_off=True),
        Reply([finish()]),
    ]
    project = warrant.new(parallel_stages=1)
    project.attach("discs.pdf", make_pdf("Exchange between coaxial discs", study.QUOTE))
    study.plan(project, "(deep-reader) Read.")
    project.run(1)
    assert not model.upcoming and project.stages()[0]["outcome"] == "finished"
    assert "image/png" in json.dumps(model.turns[-1].body)
    return model.turns


@pytest.mark.parametrize("provider", PROVIDERS)
def test_requests_have_the_official_sdks_types(warrant: Workspace, model: ScriptedModel, provider: str) -> None:
    module, name = REQUEST_TYPES[provider]
    kind = getattr(import_module(module), name)
    turns = eventful_stage(warrant, model, provider)
    warrant.run("doctor", "--probe", code=None)
    assert "report" in turns[-1].tools
    assert [fault for turn in turns for fault in misfits(turn.body, kind)] == []

    history = turns[-2].body
    turns[-2].messages[-1]["invented"] = True
    assert misfits(history, kind), "the check must notice an unknown key deep in a request"


def test_anthropic_gets_its_thinking_back_and_every_call_answered(warrant: Workspace, model: ScriptedModel) -> None:
    last = eventful_stage(warrant, model, "anthropic")[-1]
    assert [message["role"] for message in last.messages] == ["user", "assistant"] * 6 + ["user"]
    thought = {"type": "thinking", "thinking": "The page may hold a figure.", "signature": "sealed_0"}
    assert last.messages[1]["content"][0] == thought and json.dumps(last.body).count('"cache_control"') <= 4
    for own, following in zip(last.messages[1::2], last.messages[2::2], strict=True):
        calls = [block["id"] for block in own["content"] if block["type"] == "tool_use"]
        assert [block["tool_use_id"] for block in following["content"][: len(calls)]] == calls
        assert own["content"][-1]["type"] != "thinking"


def test_responses_items_go_back_in_order_with_their_phase(warrant: Workspace, model: ScriptedModel) -> None:
    items = eventful_stage(warrant, model, "openai")[-1].messages
    assert [item.get("id") for item in items[1:5]] == ["rs_0", "msg_0", "fc_0_0", "fc_0_1"]
    assert items[1]["encrypted_content"] == "sealed_0"
    assert [item["phase"] for item in items if "phase" in item] == ["commentary", "final_answer", "commentary"]
    calls, results = (
        [item["call_id"] for item in items if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    assert calls == results and len(set(calls)) == len(calls)
    following = [items[at + 1] for at, item in enumerate(items) if item.get("type") == "reasoning"]
    assert all(item.get("id", "").startswith(("msg_", "fc_")) for item in following)


@dataclass
class Llama:
    port: int
    log: Path

    def ask(self, path: str, body: Any = None) -> tuple[int, str]:
        with suppress(ConnectionError), closing(http.client.HTTPConnection("127.0.0.1", self.port, 120)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body))
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")
        return 0, "no connection"


@pytest.fixture
def llama(tmp_path: Path) -> Iterator[Llama]:
    """A real llama-server, whose model answers with noise."""
    from support import tiny_model

    program = shutil.which("llama-server")
    assert program, "llama-server is not on PATH; install llama.cpp, or use tests/run --long"
    tiny_model.write(tmp_path / "tiny.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Llama(free.getsockname()[1], tmp_path / "llama.log")
    flags = f"--host 127.0.0.1 --port {server.port} --alias tiny -c 24576 -np 1 -t 1 --offline".split()
    with server.log.open("w") as log:
        process = subprocess.Popen([program, "-m", tmp_path / "tiny.gguf", *flags], stdout=log, stderr=log)
    try:
        wait_for(lambda: server.ask("/health")[0] == 200 or process.poll() is not None, "llama-server")
        assert process.poll() is None, server.log.read_text()
        yield server
    finally:
        process.kill()
        process.wait()


@pytest.mark.long
@pytest.mark.parametrize(("native", "carrier"), [("true", "tools"), ("false", "response_format")])
def test_a_real_llama_server_accepts_every_roles_requests(
    warrant: Workspace, model: ScriptedModel, llama: Llama, native: str, carrier: str
) -> None:
    warrant.env["WARRANT_MODEL_TOOLS"] = native
    turns = tour(warrant, model)
    for turn in turns:
        status, text = llama.ask("/v1/chat/completions", turn.body | {"max_tokens": 4})
        assert carrier in turn.body and status == 200, f"{turn.role}: {text}"
        # The server may fail to parse the model's noise, which is no fault of the request.
        assert '"error"' not in text or "Failed to parse input" in text, f"{turn.role}: {text}"
    assert not re.search("(?i)(failed to parse|error parsing) grammar", llama.log.read_text())
    print(f"llama-server accepted {len(turns)} requests of {len({turn.role for turn in turns})} roles")

    refused = json.dumps(turns[0].body).replace('{"type": "string"}', "true")
    assert llama.ask("/v1/chat/completions", json.loads(refused))[0] == 400, "the server must read the schemas"


@pytest.mark.long
def test_a_real_llama_server_is_probed_and_tells_its_window(warrant: Workspace, llama: Llama) -> None:
    warrant.env |= {"WARRANT_MODEL": "compat/tiny", "WARRANT_MODEL_URL": f"http://127.0.0.1:{llama.port}/v1"}
    warrant.env |= {"WARRANT_MODEL_PRICE": "0,0", "WARRANT_MODEL_OUTPUT": "256"}
    assert "A test call took" in warrant.run("doctor", "--probe", code=None).out
    project, lab = warrant.new(), warrant.serve()
    lab.post(f"/api/v1/projects/{project}/commands", {"command": "run", "stages": 2})
    assert lab.wait_until(project, "paused", 300)["stage"] == 2
    assert "24,576" in lab.get("/setup").text
