"""What a reference module is written with. docs/new-assignment.md is the guide."""

from grader.checks.base import Assignment, Check, Facts, Mistake, Verdict
from grader.checks.numbers import Number
from grader.checks.sample import Chain, Sample
from grader.checks.symbols import Codec, Part, Text, Vocabulary
from grader.checks.tables import Picture, Table
from grader.checks.view import View
from grader.checks.work import Swaps, Work, given_text

__all__ = [
    "Assignment",
    "Chain",
    "Check",
    "Codec",
    "Facts",
    "Mistake",
    "Number",
    "Part",
    "Picture",
    "Sample",
    "Swaps",
    "Table",
    "Text",
    "Verdict",
    "View",
    "Vocabulary",
    "Work",
    "given_text",
]
