"""From JSON to dataclasses, and from those to tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

T = TypeVar("T")


def make(kind: type[T], report: Mapping[str, Any], **given: object) -> T:
    """A dataclass from those fields of its JSON that it has, with tuples for lists."""
    dataclass: Any = kind
    # `class_` is for "class", which is a keyword.
    values = {field.name: report[field.name.rstrip("_")] for field in fields(dataclass) if field.name not in given}
    return kind(**{name: tuple(it) if isinstance(it, list) else it for name, it in values.items()}, **given)


def make_all(kind: type[T], reports: Iterable[Mapping[str, Any]]) -> tuple[T, ...]:
    return tuple(make(kind, report) for report in reports)


def _members(value: Any) -> Mapping[str, Any] | None:
    """What a value shows under names; `None` if it is no record."""
    if isinstance(value, Mapping):
        return value
    if not is_dataclass(value) and not hasattr(value, "_COLUMNS"):
        return None
    names = [field.name for field in fields(value) if not field.name.startswith("_")] if is_dataclass(value) else []
    return {name: getattr(value, name) for name in (*names, *getattr(value, "_COLUMNS", ()))}


def _plain(value: Any) -> Any:
    members = _members(value)
    if members is not None:
        return {name: _plain(member) for name, member in members.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _flatten(members: Mapping[str, Any], prefix: str, row: dict[str, Any]) -> None:
    for name, value in members.items():
        inner = _members(value)
        if inner is None:
            row[prefix + name] = _plain(value)
        else:
            _flatten(inner, f"{prefix}{name}.", row)


def table(rows: Iterable[object]) -> dict[str, list[Any]]:
    """Turn kernels, code objects, findings, changes or any other results into columns of plain values.

    `pandas.DataFrame`, `polars.DataFrame` and `pyarrow.table` all take that. A result inside a result gets columns such
    as `old.vgprs`, and a row that lacks a column has `None` there.
    """
    flat: list[dict[str, Any]] = []
    for row in rows:
        members = _members(row)
        if members is None:
            raise TypeError(f"a row must be a result of hsaco, not {type(row).__name__}")
        flat.append({})
        _flatten(members, "", flat[-1])
    names = dict.fromkeys(name for row in flat for name in row)
    # Where such an inner result is `None` in some rows, its own columns say so.
    outer = {name[:end] for name in names for end, letter in enumerate(name) if letter == "."}
    return {name: [row.get(name) for row in flat] for name in names if name not in outer}
