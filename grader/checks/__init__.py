"""What a reference module is written with. docs/new-assignment.md is the guide."""

from grader.checks.base import Assignment, Check, Facts, Mistake
from grader.checks.numbers import Number
from grader.checks.symbols import Codec, Text, Vocabulary
from grader.checks.tables import Picture, Table
from grader.checks.view import View
from grader.checks.work import Swaps, Work, given_text

__all__ = [
    "Assignment",
    "Check",
    "Codec",
    "Facts",
    "Mistake",
    "Number",
    "Picture",
    "Swaps",
    "Table",
    "Text",
    "View",
    "Vocabulary",
    "Work",
    "given_text",
]
