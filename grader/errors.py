"""The ways in which a command refuses, each with its exit status."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraderError(Exception):
    """A fault of the grader or the machine. It never costs a student points."""

    exit_status = 3


class RubricError(GraderError):
    """A fault in the rubric, its templates or its reference."""


class UsageError(GraderError):
    """A wrong call, or a file named in it that cannot be used."""

    exit_status = 2


def did_you_mean(name: object, valid: Iterable[str]) -> str:
    nearest = get_close_matches(str(name), list(valid), n=1, cutoff=0)
    return f" The nearest valid name is '{nearest[0]}'." if nearest else ""
