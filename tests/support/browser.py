"""Chromium, in which any console error or any request beyond loopback fails the test."""

import shutil
import threading
from collections.abc import Iterator
from functools import cache
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Browser, BrowserContext, ConsoleMessage, Page, Request, expect, sync_playwright

from .model import ScriptedModel, Turn
from .replies import Answer, finish
from .study import word
from .workspace import ROOT

AXE = ROOT / "target/test-tools/node_modules/axe-core/axe.min.js"
FLAGS = ["--disable-background-networking", "--disable-gpu", "--no-proxy-server"]
PATIENCE_MS = 60_000


class Visitor:
    """One browser profile."""

    def __init__(self, context: BrowserContext) -> None:
        self.context = context
        self.faults: list[str] = []
        self.expected: list[str] = []
        """Parts of console errors that the test provokes, such as the status of a refusal."""
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", self.hear)
        context.on("weberror", lambda error: self.faults.append(str(error.error)))
        context.on("request", self.watch)

    def hear(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not any(part in message.text for part in self.expected):
            self.faults.append(f"{message.text} at {message.location['url']}")

    def watch(self, request: Request) -> None:
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            self.faults.append(f"a request for {request.url}")

    def open(self, url: str) -> Page:
        page = self.context.new_page()
        page.goto(url)
        return page


@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE_MS)
    # The shell is the same engine without the browser's own windows, and takes far less CPU.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def visitor(chromium: Browser) -> Iterator[Visitor]:
    with chromium.new_context(viewport={"width": 1280, "height": 800}) as context:
        opened = Visitor(context)
        yield opened
        faults = list(opened.faults)
    assert not faults


class Pace:
    """Holds every stage in its model call until the test lets it go."""

    def __init__(self, model: ScriptedModel) -> None:
        self.model, self.allowed = model, 0
        self.changed = threading.Condition()
        model.otherwise = self.answer

    def allow(self, stages: int) -> None:
        with self.changed:
            self.allowed += stages
            self.changed.notify_all()

    def answer(self, turn: Turn) -> Answer:
        with self.changed:
            while not self.allowed and not self.model.closed.is_set():
                self.changed.wait(0.2)
            self.allowed -= 1
        name = word(len(self.model.turns))
        return finish(summary=f"Thought about {name}.")


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).first.click()


def open_tab(page: Page, name: str) -> None:
    tab = page.get_by_role("navigation", name="Project").get_by_role("link", name=name)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")
    page.wait_for_load_state()


@cache
def axe_source() -> str:
    assert AXE.exists(), f"{AXE} is missing; run tests/run"
    return AXE.read_text()


def barriers(page: Page, only: str | None = None) -> list[str]:
    """What axe-core finds serious or critical, by all of its rules or `only` one."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(axe_source())
    options = {"preload": False, "resultTypes": ["violations"]} | ({"runOnly": [only]} if only else {})
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    grave = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    return [f"{page.url}: {fault['id']}: {fault['nodes'][0]['html'][:200]}" for fault in grave]
