"""Reads the `submission_metadata.yml` of a Gradescope export."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import yaml

from grader.files import decode
from grader.intake.times import read_time
from grader.records.result import Student

FILE_NAME = "submission_metadata.yml"
DEPTH = 4  # folders, a folder's keys, its submitters, a submitter's keys
DEEPEST = 100


def submissions(metadata: bytes) -> Iterator[tuple[str, tuple[Student, ...], datetime]]:
    """Each folder, who handed it in and when. One whose record cannot be read is left out."""
    try:
        content = _top_levels(decode(metadata))
    except yaml.YAMLError:
        return
    if not isinstance(content, dict):
        return
    for folder, details in content.items():
        with suppress(AttributeError, LookupError, TypeError):
            people = sorted(map(_student, details[":submitters"]), key=lambda each: each.name)
            if people and (time := read_time(_text(details[":created_at"]))):
                yield folder, tuple(people), time


def assignment_in(label: str) -> str:
    """The number in the name of the export's folder."""
    found = re.search(r"assignment_(\d+)_export[/\\]submission_", label)
    return found[1] if found else ""


def _student(submitter: Any) -> Student:
    ids = (_text(submitter.get(key, "")) for key in (":sid", ":email"))
    return Student(name=_text(submitter[":name"]), ids=tuple(filter(None, ids)))


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value[:300]


def _top_levels(text: str) -> Any:
    """From the parser's events, so that no alias or nesting in the rest can cost anything."""
    anchors: dict[str | None, Any] = {}
    open_: list[tuple[Any, list[Any]]] = [(None, [])]
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            open_.append((event, []))
            if len(open_) > DEEPEST:
                raise yaml.YAMLError
        elif isinstance(event, yaml.CollectionEndEvent):
            start, items = open_.pop()
            value: Any = items if len(open_) <= DEPTH else None
            if value is not None and isinstance(start, yaml.MappingStartEvent):
                pairs = zip(items[::2], items[1::2], strict=True)
                value = {key: each for key, each in pairs if isinstance(key, str)}
            anchors[start.anchor] = value
            open_[-1][1].append(value)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = event.value
            open_[-1][1].append(event.value)
        elif isinstance(event, yaml.AliasEvent):
            open_[-1][1].append(anchors.get(event.anchor))
    return next(iter(open_[0][1]), None)
