"""Stands in for _multiprocessing.SemLock where /dev/shm is out of reach: a FIFO that holds one byte for each count."""

from __future__ import annotations

import fcntl
import os
import select
import struct
import tempfile
import termios
import threading
import time

RECURSIVE_MUTEX = 0


class _Handle(int):
    origin: tuple[str, bool]


class PipeSemaphore:
    SEM_VALUE_MAX = 2**31 - 1
    # With a name, multiprocessing would ask its resource tracker to unlink a real semaphore.
    name = None

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        if value < 0:
            raise ValueError("semaphore initial value must be >= 0")
        self.kind, self.maxvalue, self._path = kind, maxvalue, os.path.join(tempfile.gettempdir(), name.lstrip("/"))
        # A queue without a size asks for more than a pipe holds. That means no bound, so nothing is counted.
        self._unbounded = value == self.SEM_VALUE_MAX
        os.mkfifo(self._path)
        self._open()
        if not self._unbounded and value and os.write(self.handle, b"." * min(value, 1 << 20)) < value:
            raise ValueError("a semaphore this large does not work in the sandbox")
        # A spawned process opens the FIFO again, and finds its path through the handle.
        if unlink:
            os.unlink(self._path)

    def _open(self) -> None:
        self.handle = _Handle(os.open(self._path, os.O_RDWR | os.O_NONBLOCK))
        self.handle.origin = (self._path, self._unbounded)
        self._held, self._owner = 0, 0

    @classmethod
    def _rebuild(cls, handle: _Handle, kind: int, maxvalue: int, name: None) -> PipeSemaphore:
        semaphore = cls.__new__(cls)
        semaphore.kind, semaphore.maxvalue = kind, maxvalue
        semaphore._path, semaphore._unbounded = handle.origin
        semaphore._open()
        return semaphore

    def __del__(self) -> None:
        if hasattr(self, "handle") and os is not None:
            os.close(self.handle)

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        if not (self._unbounded or (self.kind == RECURSIVE_MUTEX and self._is_mine()) or self._take(block, timeout)):
            return False
        self._held += 1
        self._owner = threading.get_ident()
        return True

    def _take(self, block: bool, timeout: float | None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            try:
                return bool(os.read(self.handle, 1))
            except BlockingIOError:
                left = None if deadline is None else deadline - time.monotonic()
                if not block or (left is not None and left <= 0):
                    return False
                waiting = select.poll()
                waiting.register(self.handle, select.POLLIN)
                waiting.poll(None if left is None else left * 1000)

    def release(self) -> None:
        if self.kind == RECURSIVE_MUTEX:
            if not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
        elif not self._unbounded and self._get_value() >= self.maxvalue:
            raise ValueError("semaphore or lock released too many times")
        self._held -= 1
        if not self._unbounded and (self.kind != RECURSIVE_MUTEX or self._held == 0):
            os.write(self.handle, b".")

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _get_value(self) -> int:
        if self._unbounded:
            return self.maxvalue - self._held
        return int(struct.unpack("i", fcntl.ioctl(self.handle, termios.FIONREAD, bytes(4)))[0])

    def _is_zero(self) -> bool:
        return self._get_value() == 0

    def _is_mine(self) -> bool:
        return self._held > 0 and self._owner == threading.get_ident()

    def _count(self) -> int:
        return self._held

    def _after_fork(self) -> None:
        self._held = 0
