"""What the loop is compared with. Both send Warrant's own requests to the same server, and give seconds per call."""

import json
import os
import sqlite3
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import TypedDict

from .figure import seconds
from .model import InstantModel


class State(TypedDict):
    step: int
    reply: str


def ask(connection: HTTPConnection, request: bytes) -> str:
    connection.request("POST", "/v1/chat/completions", request, {"Content-Type": "application/json"})
    return connection.getresponse().read().decode()


def floor(model: InstantModel, requests: list[bytes], calls: int, folder: Path) -> float:
    """One call on a kept connection, with a request that is already encoded, and one fsynced line with the reply."""
    with closing(model.connect()) as connection, (folder / "floor.jsonl").open("ab", buffering=0) as ledger:

        def run() -> None:
            for step in range(calls):
                reply = ask(connection, requests[step % len(requests)])
                ledger.write(json.dumps(State(step=step, reply=reply)).encode() + b"\n")
                os.fsync(ledger.fileno())

        return seconds(run) / calls


def langgraph(model: InstantModel, requests: list[bytes], calls: int, folder: Path) -> float:
    """One node that makes the same call and loops, its state a counter and the last reply, checkpointed to SQLite."""
    # Tracing, where the user has it on, would send every step to a hosted service.
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        del os.environ[name]
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    database = sqlite3.connect(folder / "langgraph.sqlite", check_same_thread=False)
    with closing(model.connect()) as connection, closing(database):

        def stage(state: State) -> State:
            return State(step=state["step"] + 1, reply=ask(connection, requests[state["step"] % len(requests)]))

        builder = StateGraph(State)
        builder.add_node("stage", stage)
        builder.add_edge(START, "stage")
        builder.add_conditional_edges("stage", lambda state: "stage" if state["step"] < calls else END)
        saver = SqliteSaver(database)
        saver.setup()
        graph = builder.compile(checkpointer=saver)
        config = {"configurable": {"thread_id": "benchmark"}, "recursion_limit": calls + 1}
        return seconds(lambda: graph.invoke(State(step=0, reply=""), config, durability="sync")) / calls
