"""Checks JSON against an SDK's request types. Unlike the SDKs' own conversion, it refuses unknown keys."""

import collections.abc
import types
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict


@cache
def fields_of(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def is_required(kind: Any) -> bool:
    return get_origin(kind) is Required or (get_origin(kind) is Annotated and is_required(get_args(kind)[0]))


def object_misfits(value: dict[str, Any], kind: Any, path: str) -> list[str]:
    fields = fields_of(kind)
    takes_others = getattr(kind, "__extra_items__", None) is object
    found = [f"{path}.{name} is missing" for name in fields if is_required(fields[name]) and name not in value]
    for name, part in value.items():
        if name in fields:
            found += misfits(part, fields[name], f"{path}.{name}")
        elif not takes_others:
            found.append(f"{path}.{name} is unknown to {kind.__name__}")
    return found


def misfits(value: Any, kind: Any, path: str = "body") -> list[str]:
    """Where `value` is not a `kind`."""
    origin, parts = get_origin(kind), get_args(kind)
    wrong = [f"{path} is not {str(kind)[:100]}"]
    if kind in (object, Any):
        return []
    if hasattr(kind, "__value__"):
        return misfits(value, kind.__value__, path)
    if origin in (Annotated, Required, NotRequired):
        return misfits(value, parts[0], path)
    if origin in (Union, types.UnionType):
        return min((misfits(value, part, path) for part in parts), key=len)
    if origin is Literal:
        return [] if value in parts else wrong
    if is_typeddict(kind):
        return object_misfits(value, kind, path) if isinstance(value, dict) else wrong
    if origin in (dict, collections.abc.Mapping):
        if not isinstance(value, dict):
            return wrong
        return [fault for name, part in value.items() for fault in misfits(part, parts[1], f"{path}.{name}")]
    if isinstance(origin, type) and issubclass(origin, collections.abc.Iterable):
        if not isinstance(value, list):
            return wrong
        return [fault for at, part in enumerate(value) for fault in misfits(part, parts[0], f"{path}[{at}]")]
    return [] if type(value) is kind or (kind is float and type(value) is int) else wrong
