"""What a reference module is written with. docs/new-assignment.md is the guide."""

from grader.checks.agreement import Agreement
from grader.checks.base import Assignment, Check, Facts, Mistake, Verdict
from grader.checks.conditions import Bound, Condition, Sound
from grader.checks.models import Model
from grader.checks.numbers import Number
from grader.checks.sample import Chain, Sample
from grader.checks.symbols import Codec, Part, Text, Vocabulary
from grader.checks.tables import Picture, Table
from grader.checks.trained import Trained
from grader.checks.view import View
from grader.checks.work import Swaps, Work, given_text
from grader.records.evidence import Observation, String

__all__ = [
    "Agreement",
    "Assignment",
    "Bound",
    "Chain",
    "Check",
    "Codec",
    "Condition",
    "Facts",
    "Mistake",
    "Model",
    "Number",
    "Observation",
    "Part",
    "Picture",
    "Sample",
    "Sound",
    "String",
    "Swaps",
    "Table",
    "Text",
    "Trained",
    "Verdict",
    "View",
    "Vocabulary",
    "Work",
    "given_text",
]
