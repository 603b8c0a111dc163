"""Many running projects and many clients in one Lab. Memory and socket queues are read from Linux's /proc."""

import re
import selectors
import socket
import time
from collections.abc import Iterator, MutableSequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from support.lab import PROJECTS, Lab
from support.waiting import wait_for

from .bench import Bench, advance, check_productive
from .figure import Figure, percentile
from .model import PROCESSES

RUNNING_PROJECTS = 50
CLIENTS_PER_PROJECT = 2
PAPERS_PER_PROJECT = 20
HEAD_START_STAGES = 600
"""Its events are more than the kernel will queue for the stuck client, so the Lab's writes to it block at once."""
WINDOW_SECONDS = 4
STUCK_IN_WINDOW = (False, True, True, False) * 2
"""In this order a steady drift, as the projects grow, weighs the same on both sides."""
PAUSE_BETWEEN_REQUESTS = 0.01
NOISE_TOLERANCE = 0.9


@dataclass
class Tally:
    seconds: float = 0
    all_bytes: int = 0
    own_bytes: int = 0
    """Of the clients that follow the same project as the stuck one."""
    latencies: dict[str, list[float]] = field(default_factory=lambda: {"status": [], "list": []})


def subscribe(port: int, project: str, is_stuck: bool = False) -> socket.socket:
    client = socket.socket()
    if is_stuck:
        # A small window and small segments keep the kernel from soaking up megabytes on the client's behalf.
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    client.connect(("127.0.0.1", port))
    client.sendall(f"GET {PROJECTS}/{project}/events HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
    return client


def follow(port: int, projects: list[str], received: MutableSequence[int]) -> None:
    """One client for each entry, counting its bytes. It ends if the Lab drops a client."""
    selector = selectors.DefaultSelector()
    for index, project in enumerate(projects):
        selector.register(subscribe(port, project), selectors.EVENT_READ, index)
    while True:
        for key, _ in selector.select():
            if not (chunk := cast(socket.socket, key.fileobj).recv(1 << 16)):
                return
            received[key.data] += len(chunk)


def queued_for(client: socket.socket) -> int:
    """The bytes that the Lab has written and the client has not read, which wait at both ends of the connection."""
    port = f":{client.getsockname()[1]:04X}"
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    queues = (row[4].split(":") for row in rows if row[1].endswith(port) or row[2].endswith(port))
    return sum(int(size, 16) for sizes in queues for size in sizes)


def peak_memory(lab: Lab) -> int:
    return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{lab.process.pid}/status").read_text())[0])


def watch(lab: Lab, projects: list[str], received: MutableSequence[int], duration: float, tally: Tally) -> None:
    began, before = time.perf_counter(), list(received)
    with closing(lab.connect()) as connection:
        while time.perf_counter() - began < duration:
            project = projects[len(tally.latencies["status"]) % len(projects)]
            for name, path in (("status", f"{PROJECTS}/{project}"), ("list", PROJECTS)):
                asked = time.perf_counter()
                connection.request("GET", path)
                response = connection.getresponse()
                response.read()
                tally.latencies[name].append(time.perf_counter() - asked)
                assert response.status == 200, f"{path} answered {response.status}"
                time.sleep(PAUSE_BETWEEN_REQUESTS)
    gains = [now - then for now, then in zip(received, before, strict=True)]
    tally.seconds += time.perf_counter() - began
    tally.all_bytes += sum(gains)
    tally.own_bytes += sum(gains[:CLIENTS_PER_PROJECT])


def crowd(bench: Bench) -> Iterator[Figure]:
    """One Lab runs 50 projects flat out on the instant model for 100 SSE clients while the API is asked in turn for a
    status and the list, through eight windows of 4 s, in half of which one more client never reads, and that client
    counts as harmless if the others still get nine tenths of their events."""
    workspace = bench.workspace("crowd")
    studies = [bench.study(workspace, PAPERS_PER_PROJECT) for _ in range(bench.sized(RUNNING_PROJECTS, least=2))]
    advance(studies[0], HEAD_START_STAGES)
    lab, projects = workspace.serve(), [study.id for study in studies]
    followed = [project for project in projects for _ in range(CLIENTS_PER_PROJECT)]
    received = cast(MutableSequence[int], PROCESSES.RawArray("q", len(followed)))
    clients = PROCESSES.Process(target=follow, args=(lab.port, followed, received), daemon=True)
    calm, stuck, unsent = Tally(), Tally(), []
    with ExitStack() as stack:
        stack.callback(lab.stop)
        clients.start()
        stack.callback(clients.terminate)
        wait_for(lambda: all(received), "every client to connect")
        for project in projects:
            started = lab.control(project, "resume" if project == projects[0] else "start")
            assert started.status == 200, started.text
        wait_for(lambda: all(status["stage"] for status in lab.get(PROJECTS).json), "every project's first stage")
        duration = max(WINDOW_SECONDS * bench.scale, 1)
        for is_stuck in STUCK_IN_WINDOW:
            if is_stuck:
                with subscribe(lab.port, projects[0], is_stuck=True) as client:
                    watch(lab, projects, received, duration, stuck)
                    unsent.append(received[0] - queued_for(client))
            else:
                watch(lab, projects, received, duration, calm)
        memory, statuses = peak_memory(lab), lab.get(PROJECTS).json
        assert clients.is_alive(), "the Lab dropped a client that was reading"
    for status in statuses:
        assert status["status"] == "running", status
        check_productive(status)

    stages = [status["stage"] for status in statuses]
    done = f"{len(followed)} clients; {sum(stages):,} stages by the end, at least {min(stages):,} each"
    yield Figure("running projects", len(projects), note=done)
    yield Figure("peak resident memory", memory / 1e6, "MB", ("<=", 300))
    for suffix, tally in (("", calm), (", beside a stuck client", stuck)):
        for name, times in tally.latencies.items():
            note = f"median {percentile(times, 50) * 1e3:.1f} ms of {len(times)}"
            yield Figure(f"API p99: {name}{suffix}", percentile(times, 99) * 1e3, "ms", ("<", 50), note)
    yield Figure("events that the Lab could not send to the stuck client", min(unsent) / 1e3, "kB", note="at least")
    shares = {"all": stuck.all_bytes / calm.all_bytes, "its project's": stuck.own_bytes / calm.own_bytes}
    for whose, share in shares.items():
        rate = share * calm.seconds / stuck.seconds
        yield Figure(f"event rate of {whose} clients, with it / without", rate, "x", (">=", NOISE_TOLERANCE))
