"""What a scripted model can do with a request."""

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Call:
    name: str
    arguments: dict[str, Any] | str
    """A string is sent as it is, valid JSON or not."""

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Reply:
    calls: list[Call] = field(default_factory=list)
    text: str = ""
    cut_off: bool = False
    """It ends at the token limit."""
    broken: bool = False
    """The connection closes halfway."""
    input_tokens: int | None = None
    """By default a quarter of the request's bytes."""
    cached_tokens: int = 0
    output_tokens: int = 20
    thinking: str = ""
    """The summary of its thinking, which comes first."""
    refusal: str = ""
    """The explanation with which it refuses."""


@dataclass
class Failure:
    status: int
    message: str = "The scripted model fails."
    headers: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields of the error, such as its `code`."""


@dataclass
class Stream:
    """These events under status 200, and then a clean end."""

    events: list[dict[str, Any]]


class Silence:
    """Accepts the request and never answers."""


class KeepAlives:
    """Begins a stream, and sends nothing but comments."""


Answer = Call | list[Call] | Reply | Failure | Stream | Silence | KeepAlives


def call(tool: str, /, **arguments: Any) -> Call:
    return Call(tool, arguments)


def finish(next_phase: str = "open_question_map", summary: str = "Done.", ready_to_close: bool = False) -> Call:
    return call("finish", summary=summary, next_phase=next_phase, ready_to_close=ready_to_close)
