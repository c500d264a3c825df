"""An assignment is a list of checks. A check is a value, how to recognise it, and its mistakes."""

import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from grader.checks.view import View
from grader.checks.work import Own, Swaps, Work
from grader.records.evidence import Observation
from grader.records.findings import Figure
from grader.rubric.schema import Tolerances

Facts = dict[str, str]


@dataclass(frozen=True, eq=False)
class Mistake:
    """A wrong way of working. Without a diagnosis it still carries, but has no name."""

    diagnosis: str | None
    swaps: Swaps
    _: KW_ONLY
    # For one that is read off the evidence: where, and how to read it off another run.
    source: Observation | None = None
    reader: Callable[[Observation, View], Swaps | None] | None = None

    @classmethod
    def inferred(cls, diagnosis: str | None, swaps: Swaps) -> "Mistake":
        """A mistake that is made up for one student, and is the same on any text."""
        return cls(diagnosis, _own(swaps))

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
    yields_to: str = ""
    part: str = ""  # checks that share an id share its points equally

    # Whether right results that follow from it prove it, where it was never seen itself.
    implied: ClassVar[bool] = False

    @property
    def key(self) -> tuple[Hashable, ...]:
        return self.step, *self.args

    def expected(self, work: Work) -> Any:
        return work(self.step, *self.args)

    def find(self, expected: Any, view: View) -> list[Observation]:
        """The observations that are this value."""
        raise NotImplementedError

    def find_near(self, expected: Any, view: View, slack: float = 1) -> list[Observation]:
        """Those within honest drift of it."""
        return []

    def find_reworked(self, expected: Any, view: View) -> list[Observation]:
        """Those that may have been worked out from a rounding of an earlier result."""
        return []

    def may_be_other_form(self, expected: Any, view: View) -> list[Observation] | None:
        """The observations for which the other accepted forms are worth computing. None: any."""
        return None

    def is_telling(self, expected: Any) -> bool:
        """Whether a match shows which earlier values the student went on with."""
        return False

    def may_be_luck(self, expected: Any) -> bool:
        """Whether a match counts only if the twin's value, where there is one, matches too."""
        return False

    def is_echo(self, observation: Observation, view: View) -> bool:
        """Whether this only repeats, less precisely, something else that was observed."""
        return False

    def is_written_out(self, observation: Observation, view: View) -> bool:
        """Whether the source shows this to be typed, where the twin cannot tell."""
        return observation.site.literal

    def may_be_accused(self, observation: Observation, view: View) -> bool:
        """Whether this, if it does not follow from the text, can only be a typed result."""
        return False

    def as_own(self, view: View, work: Work) -> Iterable[Mistake]:
        """Each observation that might be the student's own wrong value, as a mistake."""
        return ()

    def repeats(self, mistake: Mistake, view: View) -> Iterable[Mistake]:
        """What may be the same unnamed mistake, made again on other data."""
        return ()

    def distance(self, observation: Observation, expected: Any, view: View) -> float | None:
        """How far from the right value this is; None if it is no plausible attempt at it."""
        return None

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
    twin: Callable[[Work, random.Random, bool], str]
    # Groups of equally right ways. At most one of each group is in use at a time.
    forms: Sequence[Sequence[Swaps]] = ()
    # Right values that are not graded, and so must not be taken for wrong ones.
    bystanders: Sequence[Check] = ()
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
