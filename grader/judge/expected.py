"""The expected values, written out for people. Grading never reads them: it always computes."""

import math
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from grader.checks import Assignment, Work
from grader.corpus import Corpus
from grader.errors import RubricError
from grader.files import decode
from grader.rubric.schema import Rubric

LIBRARIES = ("torch", "numpy")
DECIMALS = 7
HEADING = "# Written by `grade-admin reference`, for people. Grading computes these afresh.\n"


def compute_expected(
    rubric: Rubric, assignment: Assignment, work: Work, corpus: Corpus
) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for check in assignment.checks:
        if check.id in rubric.checks and isinstance(value := check.expected(work), int | float):
            if check.part:
                values.setdefault(check.id, {})[check.part] = value
            else:
                values[check.id] = value
    # The stand-in has the course text's values, and so speaks for it.
    sha256 = rubric.text.sha256 if corpus.stand_in else corpus.sha256
    return {
        "format": 1,
        "text": {"sha256": sha256, "characters": len(work.text), "distinct": len(set(work.text))},
        "libraries": {name: version(name).partition("+")[0] for name in LIBRARIES},
        "checks": _rounded(values),
        "figures": _rounded(assignment.figures(work) if assignment.figures else {}),
    }


def as_yaml(expected: dict[str, Any]) -> str:
    return HEADING + yaml.safe_dump(expected, sort_keys=False, allow_unicode=True)


def is_ours(path: Path) -> bool:
    return path.is_file() and decode(path.read_bytes()).startswith(HEADING.strip())


def read_expected(path: Path) -> Any:
    try:
        return yaml.safe_load(decode(path.read_bytes())) if path.is_file() else {}
    except yaml.YAMLError as error:
        raise RubricError(f"{path} is not valid YAML. Delete it to start afresh. {error}") from None


def changes(stored: Any, fresh: dict[str, Any]) -> list[str]:
    """What differs. Another library version that gives the same values is no change."""
    before, after = dict(_flat(stored)), dict(_flat(fresh))
    return [
        f"{key}: {before.get(key, 'none')} -> {after.get(key, 'none')}"
        for key in {**after, **before}
        if key and not key.startswith("libraries") and not _same(before.get(key), after.get(key))
    ]


def checkpoints(rubric: Rubric, assignment: Assignment, work: Work) -> list[tuple[str, str, str]]:
    """The task, name and value of each checkpoint. A hidden check has none to publish."""
    return [
        (criterion.task, check.part.capitalize() or criterion.title, value)
        for id_, criterion in rubric.computed_checks.items()
        if not criterion.hidden
        for check in assignment.checks
        if check.id == id_ and (value := check.describe(check.expected(work)))
    ]


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return round(value, DECIMALS) if isinstance(value, float) else value


def _flat(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flat(each, f"{path}.{key}".lstrip("."))
    else:
        yield path, value


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return repr(one) == repr(other) or math.isclose(one, other, abs_tol=1.5 * 10**-DECIMALS)
    return bool(one == other)
