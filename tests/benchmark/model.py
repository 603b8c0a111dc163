"""The instant model's server. It has a process of its own, so it shares no interpreter lock with what is timed."""

import asyncio
import multiprocessing
import random
import socket
from collections import deque
from contextlib import closing, suppress
from http.client import HTTPConnection

from support.replies import Reply
from support.wire import chat

from . import researcher

PROCESSES = multiprocessing.get_context("spawn")
SAMPLED_SHARE = 0.1
LARGEST_SAMPLE = 5_000


async def serve_forever(listener: socket.socket) -> None:
    sample: deque[bytes] = deque(maxlen=LARGEST_SAMPLE)
    chance = random.Random(0)

    def answer(head: bytes, request: bytes) -> tuple[bytes, bytes]:
        if head.startswith(b"get /sample "):
            taken = b"\n".join(sample)
            sample.clear()
            return b"application/jsonl", taken
        if head.startswith(b"get "):
            return b"application/json", b'{"data": [{"id": "instant"}]}'
        if chance.random() < SAMPLED_SHARE:
            sample.append(request)
        return b"text/event-stream", chat(Reply(researcher.reply(request)), len(request) // 4, len(request)).encode()

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                request = await reader.readexactly(int(researcher.first(rb"content-length: (\d+)", head) or 0))
                kind, body = answer(head, request)
                frame = b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s"
                writer.write(frame % (kind, len(body), body))

    await (await asyncio.start_server(converse, sock=listener)).serve_forever()


def serve(listener: socket.socket) -> None:
    with suppress(KeyboardInterrupt):
        asyncio.run(serve_forever(listener))


class InstantModel:
    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port: int = listener.getsockname()[1]
            self.process = PROCESSES.Process(target=serve, args=(listener,), daemon=True)
            self.process.start()
        self.take_sample()

    @property
    def settings(self) -> dict[str, str]:
        return {
            "WARRANT_MODEL": "compat/instant",
            "WARRANT_MODEL_URL": f"http://127.0.0.1:{self.port}/v1",
            "WARRANT_MODEL_PRICE": "1,1",
            "WARRANT_MODEL_CONTEXT": "200000",
        }

    def connect(self) -> HTTPConnection:
        return HTTPConnection("127.0.0.1", self.port, timeout=60)

    def take_sample(self) -> list[bytes]:
        """A random tenth of the requests since the last sample."""
        with closing(self.connect()) as connection:
            connection.request("GET", "/sample")
            return connection.getresponse().read().splitlines()

    def close(self) -> None:
        self.process.terminate()
        self.process.join()
