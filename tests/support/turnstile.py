"""Holds a model's replies, so that a test chooses which stages are under way and in what order they end."""

import threading
from collections.abc import Callable

from .model import Turn
from .replies import Answer
from .waiting import wait_for


class Turnstile:
    """For `model.otherwise`. It keeps each request that `holds` picks until it is released."""

    def __init__(self, answer: Callable[[Turn], Answer]) -> None:
        self.answer = answer
        self.holds: Callable[[Turn], bool] = lambda turn: False
        self._lock = threading.Lock()
        self._waiting: list[tuple[Turn, threading.Event]] = []

    def __call__(self, turn: Turn) -> Answer:
        released = threading.Event()
        with self._lock:
            if self.holds(turn):
                self._waiting.append((turn, released))
            else:
                released.set()
        released.wait()
        return self.answer(turn)

    def hold(self, *roles: str) -> None:
        self.holds = lambda turn: turn.role in roles

    @property
    def held(self) -> list[Turn]:
        with self._lock:
            return [turn for turn, _ in self._waiting]

    def wait_for(self, count: int) -> list[Turn]:
        wait_for(lambda: len(self.held) >= count, f"{count} calls to be held", 30)
        return self.held

    def release(self, *turns: Turn) -> None:
        with self._lock:
            for turn, released in self._waiting:
                if any(turn is chosen for chosen in turns):
                    released.set()
            self._waiting = [(turn, released) for turn, released in self._waiting if not released.is_set()]

    def open(self) -> None:
        """Releases every request, and holds no more."""
        with self._lock:
            self.holds = lambda turn: False
        self.release(*self.held)
