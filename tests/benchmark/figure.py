"""A measured value with its target, and the ways of timing that the parts share."""

import math
import operator
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

RELATIONS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    target: tuple[Literal["<", "<=", ">=", ">"], float] | None = None
    note: str = ""

    @property
    def is_missed(self) -> bool:
        return self.target is not None and not RELATIONS[self.target[0]](self.value, self.target[1])

    def __str__(self) -> str:
        value = f"{self.value:,.0f}" if isinstance(self.value, int) or self.value >= 100 else f"{self.value:.2f}"
        target = f"{self.target[0]} {self.target[1]:g} {'MISSED' if self.is_missed else 'met'}" if self.target else ""
        return f"{self.name:<56} {value:>8} {self.unit:<3} {target:<14} {self.note}".rstrip()


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def moment(timestamp: str) -> float:
    """Python 3.10 reads neither the Z nor nanoseconds."""
    whole, fraction = re.split(r"(?=\.)|(?=Z)", timestamp, maxsplit=1)
    return datetime.fromisoformat(whole + "+00:00").timestamp() + float("0" + fraction.removesuffix("Z"))


def percentile(values: Sequence[float], percent: float) -> float:
    """By nearest rank, so it is always a value that was measured."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]
