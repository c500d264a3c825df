"""Checks of a trained model, which decide by conditions on it and not by one right value."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar

from grader.checks.base import Check, Facts, Mistake, Verdict, show_number
from grader.checks.drawing import curve, heatmaps
from grader.checks.models import Model
from grader.checks.trained import Trained, mean_loss
from grader.checks.training_code import does, failures
from grader.checks.view import View
from grader.checks.work import Swaps
from grader.records.evidence import Observation, Step
from grader.records.figure import Figure, Panel
from grader.records.findings import Finding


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
        doubt = "other_model" if view.lineage.trains else None
        return Verdict("missing", facts={"remark": "no_model"}, doubt=doubt)

    def obstacle(self, view: View) -> Step | None:
        """A statement that would have done this check's work, had it not failed."""
        own = (step for step, nodes in failures(view) if any(does(at, self.work) for at in nodes))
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
                facts = facts_of(trained) | facts | each.facts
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
        facts = facts_of(best) | {"checkpoint": self.describe(None)}
        facts["right"] = facts["checkpoint"]
        seen, figure = best.code.place(), _figure(best)
        if not best.has_changed:
            return Verdict("fail", best.code.update, facts=facts | {"remark": "never_changed"})
        if best.loss <= self.at_most:
            return Verdict("pass", seen, facts=facts, figure=figure)
        if lost:
            return Verdict("carried", seen, facts=facts, follows=lost, figure=figure)
        wrong = self.mistaken(best, **facts) or Verdict(
            "fail", seen, facts=facts | {"remark": "above_bound"}
        )
        doubt = "near_bound" if best.loss < self.at_most * 1.005 else wrong.doubt
        failed = seen.step if seen.step.error and seen.step.error.type != "training" else None
        return replace(wrong, figure=figure, doubt=doubt, failed=failed)

    def without_a_model(self, lost: tuple[str, ...], view: View) -> Verdict:
        return Verdict("missing", facts={"remark": "no_model"})

    def describe(self, expected: Any) -> str:
        return f"at most {self.at_most:g}"


def facts_of(trained: Trained) -> Facts:
    facts = {"yours": show_number(trained.loss), "first_loss": show_number(trained.first_loss)}
    return facts | ({"steps": f"{trained.record.last.step:,}"} if trained.record else {})


def _figure(trained: Trained) -> Figure:
    counts = trained.examples.whole
    panels: list[Panel] = []
    if trained.is_table:
        counted = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        tables = {
            "What your table learned.": trained.probabilities,
            "What counting gives.": counted,
        }
        panels += heatmaps(trained.tokens, tables, axes=("current", "next"))
        floor = -sum(n * math.log(p) for n, p in zip(counts.flat, counted.flat, strict=True) if n)
        level = ("best possible", floor / counts.sum())
    else:
        level = ("held-out loss", mean_loss(trained.last, counts))
    level_or_none = level if math.isfinite(level[1]) else None
    if len(trained.curve) > 1:
        panels.insert(
            0, curve("Your training loss.", trained.curve, ("step", "loss"), level_or_none)
        )
    return Figure(panels=tuple(panels))
