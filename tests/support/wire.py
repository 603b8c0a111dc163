"""A reply as each protocol streams it."""

import json
from typing import Any

from .replies import Reply


def stream(events: list[dict[str, Any]]) -> str:
    named = ((f"event: {event['type']}\n" if "type" in event else "", event) for event in events)
    return "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in named)


def halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def chat(reply: Reply, tokens: int, turn: int) -> str:
    deltas: list[dict[str, Any]] = [{"role": "assistant", "content": reply.text}]
    deltas += [{name: text} for name, text in (("reasoning", reply.thinking), ("refusal", reply.refusal)) if text]
    for index, made in enumerate(reply.calls):
        opening = {"index": index, "id": f"call_{turn}_{index}", "type": "function", "function": {"name": made.name}}
        parts = [{"index": index, "function": {"arguments": half}} for half in halves(made.text)]
        deltas += [{"tool_calls": [part]} for part in [opening, *parts]]
    reason = "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
    usage = {
        "prompt_tokens": tokens + reply.cached_tokens,
        "completion_tokens": reply.output_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }
    chunks: list[dict[str, Any]] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}, {"choices": [], "usage": usage}]
    return stream(chunks) + "data: [DONE]\n\n"


def anthropic(reply: Reply, tokens: int, turn: int) -> str:
    usage = {"input_tokens": tokens, "cache_read_input_tokens": reply.cached_tokens, "output_tokens": 1}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    events: list[dict[str, Any]] = [{"type": "message_start", "message": message | {"usage": usage}}]
    blocks: list[tuple[dict[str, Any], list[dict[str, str]]]] = []
    if reply.thinking:
        thought = [{"type": "thinking_delta", "thinking": half} for half in halves(reply.thinking)]
        signature = {"type": "signature_delta", "signature": f"sealed_{turn}"}
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, [*thought, signature]))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": reply.text}]))
    for index, made in enumerate(reply.calls):
        use = {"type": "tool_use", "id": f"toolu_{turn}_{index}", "name": made.name, "input": {}}
        blocks.append((use, [{"type": "input_json_delta", "partial_json": half} for half in halves(made.text)]))
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    stop: dict[str, Any] = {"stop_reason": reason}
    if reply.refusal:
        details = {"type": "refusal", "category": "bio", "explanation": reply.refusal}
        stop = {"stop_reason": "refusal", "stop_details": details}
    ending = {"type": "message_delta", "delta": stop}
    return stream([*events, ending | {"usage": {"output_tokens": reply.output_tokens}}, {"type": "message_stop"}])


def responses(reply: Reply, tokens: int, turn: int) -> str:
    items: list[dict[str, Any]] = []
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        items.append(
            {"type": "reasoning", "id": f"rs_{turn}", "summary": summary, "encrypted_content": f"sealed_{turn}"}
        )
    message = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed"}
    if reply.refusal:
        items.append(message | {"content": [{"type": "refusal", "refusal": reply.refusal}]})
    elif reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append(message | {"content": content, "phase": "commentary" if reply.calls else "final_answer"})
    for index, made in enumerate(reply.calls):
        ids = {"id": f"fc_{turn}_{index}", "call_id": f"call_{turn}_{index}"}
        items.append({"type": "function_call", "name": made.name, "arguments": made.text} | ids)
    usage = {
        "input_tokens": tokens + reply.cached_tokens,
        "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        "output_tokens": reply.output_tokens,
        "total_tokens": tokens + reply.cached_tokens + reply.output_tokens,
    }
    status = "incomplete" if reply.cut_off else "completed"
    details = {"reason": "max_output_tokens"} if reply.cut_off else None
    response = {"id": f"resp_{turn}", "status": status, "incomplete_details": details, "output": items, "usage": usage}
    events: list[dict[str, Any]] = [{"type": "response.created", "response": {"id": response["id"]}}]
    for index, item in enumerate(items):
        events += [
            {"type": f"response.output_item.{step}", "output_index": index, "item": item} for step in ("added", "done")
        ]
    return stream([*events, {"type": f"response.{status}", "response": response}])


PROTOCOLS = {"completions": chat, "messages": anthropic, "responses": responses}
