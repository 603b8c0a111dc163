"""The keys and types of JSON answers, held against those that the release gave."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

RECORDED = Path(__file__).parents[1] / "fixtures/released"
TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}
EMPTY = {"null", "absent"}


def type_of(value: Any) -> str:
    return TYPES.get(type(value), "null")


class Shapes:
    """Gathers answers by path: `status.open_requests[].id` is each request's ID in every answer named `status`."""

    def __init__(self, name: str) -> None:
        self.file = RECORDED / f"{name}.json"
        self.values: dict[str, list[Any]] = defaultdict(list)

    def add(self, path: str, value: Any) -> Any:
        self.values[path].append(value)
        if isinstance(value, dict):
            for key, inner in value.items():
                self.add(f"{path}.{key}", inner)
        elif isinstance(value, list):
            for inner in value:
                self.add(f"{path}[]", inner)
        return value

    def types(self, path: str) -> set[str]:
        values = self.values.get(path, [])
        parents = [] if path.endswith("[]") else self.values.get(path.rpartition(".")[0], [])
        is_optional = len(values) < sum(isinstance(parent, dict) for parent in parents)
        return set(map(type_of, values)) | ({"absent"} if is_optional else set())

    def keeps(self, path: str, released: set[str]) -> bool:
        now = self.types(path)
        if released <= EMPTY:
            # The release never gave this key a value here, so only the key itself is promised.
            return "absent" in released or bool(now and "absent" not in now)
        return bool(now - EMPTY) and now <= released | ({"integer"} if "number" in released else set())

    def assert_kept(self) -> None:
        """Keys that were added pass. Without a recording, this makes one and fails."""
        if not self.file.exists():
            shapes = {path: " ".join(sorted(self.types(path))) for path in sorted(self.values)}
            self.file.write_text(json.dumps(shapes, indent=2) + "\n")
            raise AssertionError(f"Recorded {self.file}. Keep it only if WARRANT_BINARY is a released binary.")
        broken = [
            f"{path} was {released}, and is {' '.join(sorted(self.types(path))) or 'absent'}"
            for path, released in json.loads(self.file.read_text()).items()
            if not self.keeps(path, set(released.split()))
        ]
        assert not broken, "\n".join(broken)
