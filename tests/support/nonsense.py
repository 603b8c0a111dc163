"""A model that knows only the tools' schemas, and that often misbehaves."""

import random
import re
from typing import Any

from .model import Turn
from .replies import Answer, Call, Failure, Reply
from .study import QUOTE, SCRIPT

WORDS = ["disc", "flux", "grey", "slab", "exchange", "falls", "rises", "surface", "emits", "the", "with", "cavity"]
ODDITIES = [
    *[
        "",
        " ",
        "\x00",
        "\u202e",
        "王 Łukasz ε 🔥",
        "R&D 50% #1 k_eff ~^",
        "$x^{2$",
        "\\undefined{",
        "<b>",
        "}{",
        "$a_i$",
    ],
    *[
        "{{E1.area}}",
        "{{E9.none",
        "{{C1}}",
        "[C1]",
        "[S1]",
        "[fig:none]",
        "3.14 W",
        "1e999",
        "data/none.csv",
        "x" * 3000,
    ],
]
# Now and then a field gets what it asks for, so that nonsense reaches the later phases too.
PLAUSIBLE: dict[str, list[Any]] = {
    "quote": [QUOTE],
    "code": [SCRIPT, SCRIPT, "raise SystemExit(3)"],
    "params": [{"cells": 50, "width": 1.0}, {"cells": 20, "width": 1.0}],
    "checks": [["abs(area - 0.3333) < 0.01"]],
    "finding": ["supported"],
    "what": ["paper", "plan", "claims", "notes", "S1", "E1"],
}
LETTERS = {"source": "S", "experiment": "E", "hypothesis": "H", "id": "B", "claims": "C"}


class Nonsense:
    """For `model.otherwise`. `faults` is the share of replies that are broken in some way."""

    def __init__(self, seed: int, faults: float) -> None:
        self.random, self.faults = random.Random(seed), faults

    def __call__(self, turn: Turn) -> Answer:
        ends = "finish" in turn.tools and self.random.random() < 0.3 * turn.step
        name = "finish" if ends else self.random.choice(list(turn.tools))
        made = Call(name, self.value(turn.tools[name], name, turn))
        return self.fault(made) if self.random.random() < self.faults else made

    def fault(self, made: Call) -> Answer:
        faults: list[Answer] = [
            Failure(self.random.choice([408, 429, 500, 503]), headers={"Retry-After": "0"}),
            Failure(400, "This model's maximum context length is exceeded."),
            Reply([made], broken=True),
            Reply([made], cut_off=True),
            Reply(),
            Reply(text=self.sentence()),
            Call(made.name, made.text[:-2]),
            Call(made.name, "[null]"),
            Call(made.name, "[" * 5000),
            Call(made.name, {}),
            Call("no_such_tool", made.arguments),
            [made] * 3,
        ]
        return self.random.choice(faults)

    def sentence(self) -> str:
        words = self.random.choices(WORDS, k=self.random.randint(3, 9))
        words += self.random.choices(ODDITIES, k=self.random.choice([0, 0, 1, 2]))
        return " ".join(words).capitalize() + "."

    def value(self, schema: Any, name: str, turn: Turn) -> Any:
        pick, chance = self.random.choice, self.random.random
        if not isinstance(schema, dict):
            return pick([1, None, "word"])
        if name in PLAUSIBLE and chance() < 0.8:
            return pick(PLAUSIBLE[name])
        if "const" in schema or "enum" in schema:
            return pick(schema.get("enum") or [schema["const"]])
        if choices := schema.get("anyOf") or schema.get("allOf"):
            return self.value(pick(choices), name, turn)
        match schema.get("type"):
            case "object":
                fields = schema.get("properties", {}).items()
                chosen = [(key, field) for key, field in fields if key in schema.get("required", []) or chance() < 0.4]
                return {key: self.value(field, key, turn) for key, field in chosen}
            case "array":
                return [self.value(schema.get("items"), name, turn) for _ in range(pick([0, 1, 1, 2, 3]))]
            case "integer" | "number":
                return pick([0, 1, 1, 2, 5, -1, 2**32 - 1, 10**30])
            case "boolean":
                return chance() < 0.5
            case "string" if name in LETTERS:
                return pick(re.findall(rf"\b{LETTERS[name]}\d+\b", turn.brief) or [f"{LETTERS[name]}{pick([1, 99])}"])
            case "string":
                claims = re.findall(r"^(C\d+) \(supported", turn.brief, re.MULTILINE)
                return self.sentence() + (f" [{pick(claims)}]" if claims and chance() < 0.5 else "")
        return None
