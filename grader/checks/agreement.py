"""A loss that the student reports must agree with the one that the grader finds for their model.

Dozens of training losses are as near as an honest estimate is. So nearness is never enough: the
number must also be shown to come from the held-out text, by the examples that were scored or,
where those were not seen, by lineage.
"""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from grader.checks.base import Verdict, show_number
from grader.checks.conditions import ModelCheck, remark
from grader.checks.models import SPLIT_SLACK, Model
from grader.checks.symbols import HEAD
from grader.checks.trained import Trained, log_softmax, mean_loss
from grader.checks.training_code import LOOPS, any_does, does, failures, pointing_at
from grader.checks.view import View
from grader.lineage.nodes import Node, ancestors
from grader.records.evidence import Observation, Sequence, Step, String
from grader.records.findings import HARD_CODED
from grader.records.training import Scored, Scoring

EXACT = 3e-5  # a split one character off moves the loss this far
WHOLE = 0.004  # and scoring in windows or in unequal batches, this far
DRIFT = 0.02  # between a late step and the last
PENALTY = 0.15
DEVIATIONS = 5
FEWEST = 2000  # examples that a mean of batches is taken to have, where they were not counted
LARGE_BATCH = 10_000
# Pairs that the held-out text lacks, expected in so many examples if they were from elsewhere.
FEW_MISSED, MANY_MISSED = 3, 40
PRINTED = re.compile(r"(?<![\w.])\d{1,3}\.\d{2,}(?![\d.]\d)")
PENALISING = re.compile("^(Pow|pow|square|norm|abs)$")
LOSS = re.compile("log|entropy|loss|Loss")  # what the libraries call it
COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp)


@dataclass(frozen=True, eq=False)
class Agreement(ModelCheck):
    """The model's loss on the held-out text: whole, or the mean of several batches."""

    def judge(self, best: Trained, lost: tuple[str, ...], view: View) -> Verdict:
        reports = [_Reports(self.step, each, view) for each in self.step.as_good(view)]
        verdicts = [
            self._unless_mistaken(each, number, ())
            for each in reports
            if (number := each.agreeing())
        ]
        if verdicts:
            return min(verdicts, key=lambda each: each.status != "pass")
        own = reports[0]
        attempts = own.attempts()
        is_spoilt = bool(lost) or not math.isfinite(best.loss)
        if is_spoilt and (number := next(filter(own.is_held_out, attempts), None)):
            return self._unless_mistaken(own, number, lost)
        facts = {"right": show_number(own.figure)}
        if typed := own.typed():
            facts |= {"yours": show_number(typed.value)} | remark("typed_loss")
            diagnosis = HARD_CODED if typed.observation.shown else None
            return Verdict("fail", typed.place, diagnosis, facts, doubt="typed")
        if not attempts:
            if failure := own.failure():
                return self.blocked(failure, lost, view)
            return Verdict("missing", facts={"remark": "no_held_out_loss"})
        number = attempts[0]
        facts |= {"yours": show_number(number.value)} | remark(own.remark_on(number))
        is_near = abs(number.value - own.figure) < own.error(FEWEST)
        doubt = "near_loss" if is_near and facts["remark"] != "other_text" else None
        wrong = self.mistaken(best, **facts)
        return wrong or Verdict("fail", number.place, facts=facts, doubt=doubt)

    def obstacle(self, view: View) -> Step | None:
        for step, own in failures(view):
            scores = any_does(own, LOSS)
            if scores and not any_does(own, self.work):
                return step
        return None

    def _unless_mistaken(
        self, own: "_Reports", number: "_Number", lost: tuple[str, ...]
    ) -> Verdict:
        facts = {"yours": show_number(number.value), "right": show_number(own.figure)}
        right = Verdict("carried" if lost else "pass", number.observation, None, facts, lost)
        return self.mistaken(own.trained, **facts) or right


@dataclass(frozen=True, eq=False)
class _Number:
    observation: Observation
    value: float
    rounding: float
    nodes: tuple[Node, ...]
    reached: set[Node]  # all behind it, but not by way of a training step
    own: set[Node]  # and of those, what the training does not share

    @property
    def place(self) -> Observation:
        """Where the loss is computed or typed, rather than where it is shown."""
        losses = [each for each in self.own if does(each, LOSS)]
        typed = [each for each in self.own if self.value in each.statement.constants]
        latest = max(losses or typed, key=lambda each: each.order, default=None)
        return pointing_at(self.observation, latest) if latest else self.observation


@dataclass(frozen=True, eq=False)
class _Reports:
    """The numbers of a run, as claims about one model."""

    model: Model
    trained: Trained
    view: View

    @cached_property
    def figure(self) -> float:
        return mean_loss(self.trained.last, self.trained.examples.held_out)

    def error(self, examples: float) -> float:
        counts = self.trained.examples.held_out
        gaps = (-log_softmax(self.trained.last) - self.figure)[counts > 0]
        spread = math.sqrt((gaps**2 * counts[counts > 0]).sum() / counts.sum())
        return DEVIATIONS * spread / math.sqrt(examples) + DRIFT

    def agreeing(self) -> _Number | None:
        """The latest."""
        found = (each for each in self._numbers if self._agrees(each) and not self._is_typed(each))
        return next(found, None)

    def attempts(self) -> list[_Number]:
        """The results that score the model on something that it was not trained on."""
        code = self.trained.code
        apart = self._data - code.behind
        found = [
            each
            for each in self._numbers
            if (not math.isfinite(each.value) or each.value % 1)
            and each.observation.site.role in ("bound", "shown", "printed", "returned")
            and any(node.operations for node in each.own)  # unlike the last batch's loss
            and code.is_before(each.observation)
            and code.is_used_for(each.nodes)
            and (self.is_held_out(each) or not apart.isdisjoint(each.reached))
            and not self._is_typed(each)
        ]
        return sorted(found, key=lambda each: not any_does(each.own, LOSS))

    def typed(self) -> _Number | None:
        near = (each for each in self._numbers if abs(each.value - self.figure) < DRIFT)
        lineage = self.view.lineage
        found = [
            each
            for each in near
            if self._is_typed(each)
            and round(each.value, 2) != round(each.value, 6)
            and not lineage.is_compared(each.observation)
            and each.observation.site.role != "passed"
            and lineage.is_shown(each.observation)
        ]
        return found[0] if found else None

    def failure(self) -> Step | None:
        """A statement that would have scored the held-out text."""
        code = self.trained.code
        for step, nodes in failures(self.view):
            own = [each for each in nodes if each not in code.behind]
            if self._held_out & ancestors(own, self._training) and code.is_used_for(own):
                return step
        return None

    def remark_on(self, number: _Number) -> str:
        if not self.is_held_out(number):
            return "other_text"
        is_near = abs(number.value - self.figure) < self.error(100)
        return "one_batch" if is_near and self._is_one_batch(number) else "other_loss"

    def is_held_out(self, number: _Number) -> bool:
        steps = {each.step for each in number.own}
        if any(seen.step in steps for _, seen in self._held_out_calls):
            return True
        # Lineage cannot tell which text `batch(split)` draws from, but the examples can.
        is_refuted = (
            not self.trained.has_wrong_examples
            and any(
                places[0].step in steps and any(call.model == self._number for call in value.calls)
                for value, places in self.view.seen(Scoring)
            )
            and any(each.operations & {"cross_entropy", "nll_loss"} for each in number.own)
        )
        return not is_refuted and not self._held_out.isdisjoint(number.reached)

    def _agrees(self, number: _Number) -> bool:
        if not abs(number.value - self.figure) < 1 + self.figure / 10:
            return False
        if self._data.isdisjoint(number.reached) and not self._is_opaque(number):
            return False
        if abs(number.value - self.figure) + number.rounding <= EXACT * max(1, self.figure / 2):
            return True
        if not (self.is_held_out(number) and self.trained.code.is_used_for(number.nodes)):
            return False
        low, high = self._span
        high += PENALTY * any_does(number.own, PENALISING)
        gap = max(low - number.value, number.value - high) - number.rounding
        steps = {each.step for each in number.own}
        if scored := [calls for calls, seen in self._held_out_calls if seen.step in steps]:
            return any(self._is_mean_of(number, calls, gap) for calls in scored)
        if self._repeats(number):
            return gap <= self.error(FEWEST)
        is_sampled = self.trained.examples.held_out.sum() < 0.9 * self._length
        whole = self.error(self.trained.examples.held_out.sum()) if is_sampled else WHOLE
        return gap <= whole + DRIFT * (not self.trained.late and self._is_in_training(number))

    def _is_mean_of(self, number: _Number, calls: list[Scored], gap: float) -> bool:
        size = sum(each.size for each in calls)
        if len(calls) < 2 and size < LARGE_BATCH:
            return False
        losses = [each.loss for each in calls]
        mean = np.average(losses, weights=[each.size for each in calls])
        is_plain_mean = abs(mean - self.figure) < 1  # unlike the sum of a batch's losses
        slack = DRIFT / 2 + PENALTY * any_does(number.own, PENALISING)
        off = min(abs(number.value - each) for each in (mean, np.mean(losses)))
        if off <= slack + number.rounding or not is_plain_mean:
            return gap <= self.error(size)
        return abs(number.value - self.figure) <= WHOLE + number.rounding

    def _is_one_batch(self, number: _Number) -> bool:
        return not self._repeats(number) and any(
            "rand" in "".join(each.operations) for each in number.own
        )

    def _repeats(self, number: _Number) -> bool:
        return any(
            isinstance(each.statement.tree, LOOPS) or isinstance(each.tree, COMPREHENSIONS)
            for each in number.own
        )

    def _is_in_training(self, number: _Number) -> bool:
        return not self.trained.code.in_loop.isdisjoint(number.own)

    def _is_opaque(self, number: _Number) -> bool:
        return not number.nodes or any(each.is_unknown for each in number.reached)

    def _is_typed(self, number: _Number) -> bool:
        lineage, seen = self.view.lineage, number.observation
        written = [each for each in lineage.numbers_for(seen) if each % 1]
        if seen.from_output:
            return repr(number.value) in " ".join(lineage.written_for(seen))
        return lineage.is_literal(seen) or any(
            abs(number.value - each) < 1e-6 * abs(each) for each in written
        )

    @cached_property
    def _span(self) -> tuple[float, float]:
        held_out = self.trained.examples.held_out
        losses = [self.figure, *(mean_loss(each, held_out) for each in self.trained.late)]
        return min(losses), max(losses)

    @property
    def _number(self) -> int | None:
        return self.trained.record.model if self.trained.record else None

    @property
    def _length(self) -> int:
        return len(self.view.work(self.model.held_out))

    @cached_property
    def _held_out_calls(self) -> list[tuple[list[Scored], Observation]]:
        """Each series of calls whose pairs all occur in the held-out text. Few of another's do."""
        counts = self.trained.pairs_in.held_out

        def kind(call: Scored) -> int | None:
            ids = np.array([call.inputs, call.targets[: len(call.inputs)]], dtype=int)
            is_own = call.model == self._number and ids.max(initial=0) < len(counts)
            return call.step if is_own and counts[ids[0], ids[1]].all() else None

        found = []
        for value, places in self.view.seen(Scoring):
            for step, series in groupby(value.calls, kind):
                at_step = sum(each.step == step for each in value.calls)
                if step is not None and (calls := self._beyond_chance(list(series), at_step)):
                    found.append((calls, places[0]))
        return found

    def _beyond_chance(self, calls: list[Scored], at_step: int) -> list[Scored]:
        """A few batches of the training text, among many, may have only held-out pairs too."""
        for inner in (calls, calls[1:], calls[:-1]):
            sizes = [each.size for each in inner]
            if any(abs(size / self._length - 1) < 0.01 for size in (*sizes, sum(sizes))):
                return inner
        pairs = self.trained.pairs_in
        share = pairs.train[pairs.held_out == 0].sum() / pairs.train.sum()
        expected = share * sum(len(each.inputs) for each in calls)
        enough = FEW_MISSED if 3 * len(calls) >= at_step else MANY_MISSED
        return calls if expected > enough else []

    @cached_property
    def _held_out(self) -> set[Node]:
        """Where the held-out text is held, as characters, ids or examples."""
        text, length = self.view.work.text, self._length
        start = max(0, text.rfind(self.view.work(self.model.held_out)))
        around = text[max(0, start - SPLIT_SLACK) : start + 2 * SPLIT_SLACK]
        nodes: set[Node] = set()
        for each in self.view.evidence.observations:
            match each.value:
                case String(content=head) if abs(len(head) - length) <= SPLIT_SLACK:
                    is_it = _occurs(head[:HEAD], around)
                case Sequence(length=size, head=ids) if abs(size - length) <= SPLIT_SLACK:
                    is_it = _occurs(ids[:HEAD], around)
                case _:
                    continue
            nodes.update(self.view.lineage.nodes_of(each) if is_it else ())
        return nodes

    @cached_property
    def _data(self) -> set[Node]:
        return {each for each in self.view.lineage.nodes if each.is_input}

    @cached_property
    def _training(self) -> set[Node]:
        return set().union(*(each.code.turn for each in self.model.all(self.view)))

    @cached_property
    def _numbers(self) -> list[_Number]:
        """The latest first."""
        lineage, found = self.view.lineage, []
        behind: dict[tuple[Node, ...], tuple[set[Node], set[Node]]] = {}
        for seen, value, rounding in self._seen_or_printed():
            nodes = lineage.nodes_of(seen)
            if seen.from_output:
                nodes = tuple(each for each in nodes if each.operations & {"print", "write"})
            if nodes not in behind:
                reached = ancestors(nodes, self._training) - self._training
                behind[nodes] = reached, reached - self.trained.code.behind
            if nodes or not seen.from_output:
                found.append(_Number(seen, value, rounding, nodes, *behind[nodes]))
        return sorted(found, key=lambda each: not each.observation.from_output)[::-1]

    def _seen_or_printed(self) -> Iterator[tuple[Observation, float, float]]:
        for each in self.view.evidence.observations:
            if isinstance(each.value, float):
                decimals = next((at for at in (2, 3, 4) if round(each.value, at) == each.value), 9)
                yield each, each.value, 0.5 * 10.0**-decimals
        # The probe does not watch a loop's last turns, but it has what they print.
        for text, seen in self.view.printed:
            if seen.step is self.trained.code.observation.step:
                for spelling in PRINTED.findall(text[-400:]):
                    number = replace(seen, value=float(spelling), from_output=True)
                    yield number, float(spelling), 0.5 * 10.0 ** -len(spelling.partition(".")[2])


def _occurs(head: str | tuple[int, ...], text: str) -> bool:
    """Under any numbering of the characters."""
    for at in range(len(text) - len(head) + 1):
        pairs = set(zip(head, text[at:], strict=False))
        if len(pairs) == len(set(head)) == len({each for _, each in pairs}):
            return True
    return False
