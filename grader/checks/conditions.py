"""Checks of a trained model, which decide by conditions on it and not by one right value."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from grader.checks.base import Check, Facts, Mistake, Verdict, show_number
from grader.checks.by_hand import histories
from grader.checks.drawing import curve, heatmaps
from grader.checks.models import Model
from grader.checks.trained import Trained, mean_loss
from grader.checks.training_code import any_does, failures
from grader.checks.view import View
from grader.checks.work import Swaps
from grader.records.evidence import Observation, Step
from grader.records.figure import Figure, Panel
from grader.records.findings import Finding

NEAR_BOUND = 1.005  # times the bound: another seed might pass


@dataclass(frozen=True, eq=False)
class Condition(Mistake):
    """A mistake that is known by what is true of the student's model."""

    swaps: Swaps = field(default_factory=dict, kw_only=True)
    holds: Callable[[Trained], bool]
    _: KW_ONLY
    at: Callable[[Trained], Observation] = lambda trained: trained.code.place()
    doubt: str | None = None


@dataclass(frozen=True, eq=False)
class ModelCheck(Check):
    step: Model
    _: KW_ONLY
    # Earlier checks whose mistakes spoil this one, which is then carried.
    carried_from: tuple[str, ...] = ()

    work: ClassVar[re.Pattern[str]] = re.compile("^(backward|grad)$")  # what its code calls

    def find(self, expected: Any, view: View) -> list[Observation]:
        return []

    def verdict(self, view: View, earlier: Mapping[str, Finding]) -> Verdict:
        lost = tuple(id_ for id_ in self.carried_from if id_ in earlier and not earlier[id_].earned)
        if best := self.step.best(view):
            return self.judge(best, lost, view)
        return self.without_a_model(lost, view)

    def judge(self, best: Trained, lost: tuple[str, ...], view: View) -> Verdict:
        raise NotImplementedError

    def without_a_model(self, lost: tuple[str, ...], view: View) -> Verdict:
        if obstacle := self.obstacle(view):
            return self.blocked(obstacle, lost, view)
        return _no_model(view)

    def obstacle(self, view: View) -> Step | None:
        """A statement that would have done this check's work, had it not failed."""
        own = (step for step, nodes in failures(view) if any_does(nodes, self.work))
        return next(own, None)

    def blocked(self, step: Step, lost: tuple[str, ...], view: View) -> Verdict:
        """One failure is charged once. With nothing trained twice, the rest cannot be tried."""
        paid = view.keep(ModelCheck, set)
        if (root := view.lineage.root_of(step)) in paid or (lost and root is not step):
            return Verdict("carried", follows=lost, doubt="undecided")
        paid.add(root)
        return Verdict("fail", failed=root)

    def mistaken(self, trained: Trained, **facts: str) -> Verdict | None:
        """The first of its conditions that holds."""
        for each in self.mistakes:
            if isinstance(each, Condition) and each.holds(trained):
                facts = _facts_of(trained) | facts | each.facts
                return Verdict("fail", each.at(trained), each.diagnosis, facts, doubt=each.doubt)
        return None


@dataclass(frozen=True, eq=False)
class Sound(ModelCheck):
    """There is such a model, and none of these conditions holds of it."""

    def judge(self, best: Trained, lost: tuple[str, ...], view: View) -> Verdict:
        return self.mistaken(best) or Verdict("pass", best.code.observation)


@dataclass(frozen=True, eq=False)
class Bound(ModelCheck):
    """The model's loss, as the grader computes it, is at most this."""

    _: KW_ONLY
    at_most: float

    def judge(self, best: Trained, lost: tuple[str, ...], view: View) -> Verdict:
        facts = _facts_of(best) | dict.fromkeys(("checkpoint", "right"), self.describe(None))
        seen, figure = best.code.place(), _figure(best)
        if not best.has_changed:
            return Verdict("fail", best.code.update, facts=facts | remark("never_changed"))
        if best.loss <= self.at_most:
            return Verdict("pass", seen, facts=facts, figure=figure)
        if lost:
            return Verdict("carried", seen, facts=facts, follows=lost, figure=figure)
        unnamed = Verdict("fail", seen, facts=facts | remark("above_bound"))
        wrong = self.mistaken(best, **facts) or unnamed
        doubt = "near_bound" if best.loss < self.at_most * NEAR_BOUND else wrong.doubt
        failed = seen.step if seen.step.error and seen.step.error.type != "training" else None
        return replace(wrong, figure=figure, doubt=doubt, failed=failed)

    def without_a_model(self, lost: tuple[str, ...], view: View) -> Verdict:
        return _no_model(view)  # a loss that was never reached is not carried

    def describe(self, expected: Any) -> str:
        return f"at most {self.at_most:g}"


def remark(key: str) -> Facts:
    """For a failure without a diagnosis: the messages that say what was seen, and why."""
    return {"remark": key, "hint": key}


def _no_model(view: View) -> Verdict:
    doubt = "other_model" if view.lineage.trains or any(histories(view)) else None
    return Verdict("missing", facts={"remark": "no_model"}, doubt=doubt)


def _facts_of(trained: Trained) -> Facts:
    return {"yours": show_number(trained.loss), "first_loss": show_number(trained.first_loss)}


def _figure(trained: Trained) -> Figure:
    """The loss curve and, of a table, what it learned beside what counting gives."""
    panels: list[Panel] = []
    level = ("held-out loss", trained.loss) if math.isfinite(trained.loss) else None
    if trained.is_table:
        counts = trained.pairs_in.whole
        counted = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        level = ("best possible", mean_loss(np.log(counted.clip(min=1e-300)), counts))
        tables = {
            "What your table learned.": trained.probabilities,
            "What counting gives.": counted,
        }
        panels += heatmaps(trained.tokens, tables, axes=("current", "next"))
    if trained.record and len(points := trained.record.curve) > 1:
        panels.insert(0, curve("Your training loss.", points, ("step", "loss"), level))
    return Figure(panels=tuple(panels))
