"""An assignment is a list of checks. A check is a value, how to recognise it, and its mistakes."""

import random
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal

from grader.checks.view import View
from grader.checks.work import Own, Swaps, Work
from grader.records.evidence import Observation, Step
from grader.records.figure import Figure
from grader.records.findings import Finding, Status
from grader.rubric.schema import Tolerances

Facts = dict[str, str]


@dataclass(frozen=True, eq=False)
class Mistake:
    """A wrong way of working. Without a diagnosis it still carries, but has no name."""

    diagnosis: str | None
    swaps: Swaps
    _: KW_ONLY
    facts: Facts = field(default_factory=dict)  # `remark` names a message that describes it
    made_by: str = ""  # a pattern for the calls and operators in the statement that has it
    # For one that is read off the evidence: where, and how to read it off another run.
    source: Observation | None = None
    reader: Callable[[Observation, View], Swaps | None] | None = None

    @classmethod
    def inferred(
        cls, diagnosis: str | None, swaps: Swaps, made_by: str = "", **facts: str
    ) -> "Mistake":
        """A mistake that is made up for one student, and is the same on any text."""
        return cls(diagnosis, _own(swaps), facts=facts, made_by=made_by)

    @classmethod
    def read_off(
        cls,
        diagnosis: str | None,
        source: Observation,
        view: View,
        read: Callable[[Observation, View], Swaps | None],
    ) -> list["Mistake"]:
        """The mistake that `read` finds in an observation, if it finds one."""

        def reader(observation: Observation, run: View) -> Swaps | None:
            swaps = read(observation, run)
            return swaps and _own(swaps)

        swaps = reader(source, view)
        return [cls(diagnosis, swaps, source=source, reader=reader)] if swaps else []

    def on_twin(self, twin: View) -> Swaps | None:
        if not (self.source and self.reader):
            return self.swaps
        source, reader = twin.counterpart(self.source), self.reader
        return twin.keep(self, lambda: reader(source, twin) if source else None)


def _own(swaps: Swaps) -> Swaps:
    return {key: Own(version) for key, version in swaps.items()}


@dataclass(frozen=True)
class Verdict:
    """What a check concludes, before its place and its words are added."""

    status: Status
    observation: Observation | None = None
    diagnosis: str | None = None
    facts: Facts = field(default_factory=dict)
    follows: tuple[str, ...] = ()  # the checks whose mistakes it is carried from
    figure: Figure | None = None
    doubt: str | None = None  # why a person should look: a message's key, less `doubt_`
    failed: Step | None = None  # the statement whose failure cost it


@dataclass(frozen=True, eq=False)
class Check:
    """Subclass this for a new kind of value: `find` is the one method that must be written."""

    id: str
    step: Callable[..., Any]
    args: tuple[Hashable, ...] = ()
    _: KW_ONLY
    mistakes: Sequence[Mistake] = ()
    # Finds further mistakes in the evidence itself, such as which constant was added.
    infer: Callable[[View], Iterable[Mistake]] | None = None
    # Further swaps for a student who, having made a mistake here, goes on to rely on it.
    relied_on: Sequence[Swaps] = ()
    # A later check that is charged first for any shared mistake that is not one of this one's own.
    charge_after: str = ""
    part: str = ""  # checks that share an id share its points equally
    known_by: int = 0  # a number in the task, which the code of an attempt at it will have too
    charged_to: str = ""  # of a bystander: the check that pays when it is wrong

    # Whether right results that follow from it prove it, where it was never seen itself.
    implied: ClassVar[bool] = False
    # What it is to the results that are computed from it, which tells what they were meant to be.
    sort: ClassVar[Literal["text", "tokens", "table", "number", None]] = None
    supply_count: ClassVar[int] = 0  # the length of what `supplies` returns
    # Whether it is made from a table in a way that no twin can confirm, as a sample is.
    shows_a_table: ClassVar[bool] = False

    @property
    def key(self) -> tuple[Any, ...]:
        return self.step, *self.args

    def expected(self, work: Work) -> Any:
        return work(self.step, *self.args)

    def verdict(self, view: View, earlier: Mapping[str, Finding]) -> Verdict | None:
        """Decide by conditions on the evidence, in place of a search for the expected value."""
        return None

    def find(self, expected: Any, view: View) -> list[Observation]:
        """The observations that are this value."""
        raise NotImplementedError

    def find_near(self, expected: Any, view: View, slack: float = 1) -> list[Observation]:
        """Those within honest drift of it."""
        return []

    def may_be_other_form(self, expected: Any, view: View) -> list[Observation] | None:
        """The observations for which the other accepted forms are worth computing. None: any."""
        return None

    def is_distinctive(self, expected: Any) -> bool:
        """Whether a match shows which earlier values the student went on with."""
        return False

    def is_rounded_copy(self, observation: Observation, view: View) -> bool:
        """Whether this only repeats, less precisely, something else that was observed."""
        return False

    def is_written_out(self, observation: Observation, view: View) -> bool:
        """Whether the code shows this to be typed, where the twin cannot tell."""
        return view.lineage.is_literal(observation)

    def may_be_accused(self, observation: Observation, view: View) -> bool:
        """Whether this, if it does not follow from the text, can only be a typed result."""
        return False

    def is_reworked(self, observation: Observation, view: View) -> bool:
        """Whether this was worked out from other numbers, and not written as it stands."""
        return False

    def as_own(self, view: View, work: Work, among: list[Observation]) -> Iterable[Mistake]:
        """Each of these that might be the student's own wrong value, as a mistake."""
        return ()

    def gap(self, attempt: Observation | set[str], expected: Any, view: View) -> float | None:
        """How unlike the right value this is, from 0; None if it can be no attempt at it.

        Of a statement that failed, there are only the names of its operations.
        """
        return None

    def made_by(self, observation: Observation, view: View) -> str:
        """As a mistake's `made_by`, for a wrong value that no mistake explains."""
        return ""

    def supplies(self, work: Work) -> list[dict[str, Any]]:
        """The right value as a repair may put it in: see `kernel/probe/containers.py`."""
        return []

    def confuses(self, right: Any, other: Any, tolerances: Tolerances, own: float | None) -> bool:
        """Whether another value would pass for the right one. `own` is this check's tolerance."""
        return False

    def describe(self, expected: Any) -> str | None:
        """The value as a checkpoint, if it can be said in a few words."""
        return None

    def facts(self, observation: Observation | None, expected: Any, view: View) -> Facts:
        """What the rubric's wording may quote, such as `yours`. `right` is added by the judge."""
        return {}

    def figure(self, observation: Observation, expected: Any, view: View) -> Figure | None:
        return None


@dataclass(frozen=True)
class Assignment:
    checks: Sequence[Check]  # each after those that it follows from
    # Another text over the same alphabet: short, or as long as the original.
    twin: Callable[[Work, random.Random, bool], str] | None
    # Groups of equally right ways. At most one of each group is in use at a time.
    forms: Sequence[Sequence[Swaps]] = ()
    # Right values that are not graded, and so must not be taken for wrong ones.
    bystanders: Sequence[Check] = ()
    # A short text for repairs, where the twin lacks something that the text has. Else the twin.
    repair_text: Callable[[Work, random.Random], str] | None = None
    # Whole numbers that students may write as literals, such as the text's length.
    sizes: Callable[[Work], Sequence[int]] = lambda work: [len(work.text)]
    # More for the probe to look for, as JSON. The notebook could read it, so it holds no answers.
    probe: Callable[[Work], dict[str, Any]] = lambda work: {}
    figures: Callable[[Work], dict[str, Any]] | None = None  # ungraded, for `grade-admin reference`
    cautions: Callable[[Work], Iterable[str]] | None = None  # where this text spoils a task
    stand_in: Callable[[], str] | None = None


def show_number(value: float, decimals: int = 4) -> str:
    if value != value or abs(value) == float("inf"):
        return {"nan": "not a number", "inf": "infinite"}.get(str(value), "minus infinity")
    if abs(value) >= 1e12 or 0 < abs(value) < 1e-3:
        return f"{value:.3g}"
    return f"{value:,.0f}" if value == round(value) else f"{value:,.{decimals}f}"


def show_token(token: str) -> str:
    return {" ": "space", "\n": "newline", "\t": "tab"}.get(token, f'"{token}"')
