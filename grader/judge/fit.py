"""Says which result an attempt was meant to be.

A result is known by its inputs: what was computed from the training table and the held-out text
is an attempt at the check that the reference computes from those two, whatever its value.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from grader.checks import Check, Work, given_text
from grader.checks.numbers import OTHER_KIND, SHAPELESS
from grader.judge.attempts import Attempt, attempts_in
from grader.judge.explanation import Explanation
from grader.judge.search import Candidate
from grader.lineage.nodes import Node, ancestors
from grader.records.evidence import Grid, Outline

UNBOUND = 0.75  # the distance of an input that nothing bound, which may be anything
NEAR = 0.75  # the largest gap at which a number passes for an attempt on weak lineage


@dataclass(frozen=True, order=True)
class Fit:
    """Less is better."""

    distance: float  # how far its inputs are from the check's; 1 for each wrong one
    is_repeat: bool
    gap: float
    is_hidden: bool
    order: int


@dataclass(frozen=True, eq=False)
class Fitter:
    state: Explanation
    marks: Mapping[Node, frozenset[Check]]  # the landmarks, and the attempts placed so far

    @classmethod
    def of(cls, state: Explanation) -> "Fitter":
        return state.search.main.keep(("fitter", state), lambda: cls(state, state.landmarks))

    def fit(self, check: Check, attempt: Attempt, is_in_place: bool = False) -> Fit | None:
        """`is_in_place` says that it stands where the notebook would have this result."""
        search, seen = self.state.search, attempt.observation
        own, inputs, operations = self._slice(attempt.nodes)
        expected = search.expected(check)
        gap = check.gap(seen if seen and not attempt.is_none else operations, expected, search.main)
        if attempt.is_none and check.sort != "number" and any(check in each for each in inputs):
            gap = 0  # it was right, and was then lost
        if gap is None or (attempt.is_effect and check.sort):
            return None
        if check.shows_a_table:
            behind = [self.marks.get(node, ()) for node in ancestors(attempt.nodes)]
            if any(map(has_table, behind)):
                return Fit(0, False, gap, False, attempt.order)
            is_of_the_text = attempt.is_effect and any(behind) and not self.state.lineage.trains
            return Fit(1, False, gap, False, attempt.order) if is_of_the_text else None
        if check.sort == "number":
            return self._fit_number(check, attempt, gap, is_in_place and attempt.is_shown)
        distance = self._distance(check, inputs, own)
        if distance is None or (attempt.is_repeat and distance):
            return None
        return Fit(distance, False, gap, False, attempt.order)

    def _fit_number(
        self, check: Check, attempt: Attempt, gap: float, is_in_place: bool
    ) -> Fit | None:
        search, seen = self.state.search, attempt.observation
        own, inputs, _ = self._slice(attempt.nodes)
        if self.lacks_table(check) and not self.state.lineage.trained.isdisjoint(attempt.nodes):
            return None
        is_likely = is_in_place and gap < OTHER_KIND
        if check.is_distinctive(search.expected(check)) and not search.follows_text(check):
            is_constant = seen and search.is_constant(seen) and inputs and 0 < gap < 3
            is_like_it = is_likely and not (
                attempt.is_repeat or (seen and any(map(has_result, inputs)))
            )
            distance = 0 if is_constant else 0.5 if is_like_it else None
        else:
            distance = self._distance(check, inputs, own)
            is_likely |= is_in_place and distance == 0 and not self.lacks_table(check)
            is_weak = (
                (distance or 0) >= 1
                or not attempt.is_shown
                or attempt.is_repeat
                or sum(not _are_tokens(each) for each in inputs) < 2
            )
            is_stray = not (inputs and (distance or 0) < 1) and any(
                node.unbound and not node.callers for node in own
            )
            if is_stray and not is_in_place:
                return None
            is_weak |= self.lacks_table(check) or gap >= OTHER_KIND
            is_far = (
                is_weak
                and (gap > NEAR or (attempt.is_number and gap == SHAPELESS))
                and not self.converts(check)
            )
            if (is_far or (attempt.is_repeat and distance)) and not (
                is_likely and (distance or 0) < 1.5
            ):
                return None
        if distance is None:
            return None
        return Fit(
            distance, attempt.is_repeat, min(round(gap), 1), not attempt.is_shown, attempt.order
        )

    def may_be(self, check: Check, attempt: Attempt) -> bool:
        """As `fit`, but for a result that may come from a wrong value, and so be of any size."""
        search, (own, inputs, _) = self.state.search, self._slice(attempt.nodes)
        if (
            not attempt.observation
            or check.gap(attempt.observation, search.expected(check), search.main) is None
        ):
            return False
        needs = self._needs(check)
        return (
            has_table(needs)
            or self.converts(check)
            or self._distance(check, inputs, own) is not None
        )

    def has_inputs(self, check: Check, candidate: Candidate) -> bool:
        """Whether the observation comes from what the reference needs for this value."""
        own, inputs, _ = self._slice(self.state.lineage.nodes_of(candidate.observation))
        distance = self._distance(
            check, inputs, own, self.state.search.work(check, candidate.mistakes), False
        )
        return distance is not None and distance < 1

    def inputs(self, attempt: Attempt) -> set[frozenset[Check]]:
        return self._slice(attempt.nodes)[1]

    def lacks_table(self, check: Check) -> bool:
        """Whether it is a result of the text for which no table was recognised."""
        needs = self._needs(check)
        return check.sort == "number" and bool(needs) and not has_result(needs)

    def converts(self, check: Check) -> bool:
        """Whether the check only restates an earlier number."""
        return any(each.sort == "number" for each in self._needs(check))

    def _slice(self, nodes: tuple[Node, ...]) -> tuple[set[Node], set[frozenset[Check]], set[str]]:
        """The work since the last landmarks, those landmarks, and that work's operations."""

        def compute() -> tuple[set[Node], set[frozenset[Check]], set[str]]:
            own, edge = self.state.since_landmarks(nodes, self.marks)
            work = [
                node for node in own if node not in edge or node.statement is nodes[0].statement
            ]
            operations = {name for node in work for name in node.operations}
            return own, {self.marks[node] for node in edge}, operations

        return self.state.search.main.keep((self, nodes), compute)

    @cached_property
    def _known(self) -> frozenset[Check]:
        return frozenset().union(*self.marks.values())

    def _needs(self, check: Check, work: Work | None = None) -> set[Check]:
        """The nearest recognised inputs of a check."""
        search = self.state.search
        way = work or search.main.work

        def collect() -> set[Check]:
            by_key = {each.key: each for each in reversed(search.everything) if each.sort}
            if (first := by_key.get(check.key)) in self._known and first and first is not check:
                return {first}  # as a codec has the vocabulary's value
            needs = set()
            for key in (waiting := [*way.inputs_of(*check.key)]):
                if (other := by_key.get(key)) and other in self._known:
                    needs.add(other)
                else:
                    waiting += way.inputs_of(*key) - set(waiting)
            return {each for each in needs if each.sort != "tokens"}

        return collect() if work else search.main.keep((Fitter, check, self._known), collect)

    def _distance(
        self,
        check: Check,
        inputs: set[frozenset[Check]],
        own: set[Node],
        work: Work | None = None,
        strict: bool = True,
    ) -> float | None:
        needs = self._needs(check, work)
        with_it = [each for each in inputs if check in each]
        if with_it and check.sort != "number" and (check.sort == "table" or len(inputs) == 1):
            return 0  # it was right, and was then changed
        distance, used = 0.0, set()
        for need in needs:
            costs = {
                each: cost
                for each in inputs
                if (cost := min(self._cost(one, need, own) for one in each)) <= 1
                and not (check.sort == "table" and need.sort == "text" and has_table(each))
            }
            if not costs and any(node.unbound for node in own):
                costs = {frozenset(): UNBOUND}
            if not costs:
                return None
            distance += (least := min(costs.values()))
            used |= {each for each, cost in costs.items() if cost == least}
        spare = [each for each in inputs - used if not _are_tokens(each)]
        if check.sort == "number" and not has_result(needs):
            # No table of this check's was recognised, so it must come from some other, its own.
            uses_a_model = any(not getattr(one, "whole", True) for each in spare for one in each)
            if not self._is_begun(check, needs, own) or (strict and uses_a_model):
                return None
        return distance + strict * sum(
            0.25 if any(one.sort == "text" for one in each) else 1 for each in spare
        )

    def _is_begun(self, check: Check, needs: set[Check], own: set[Node]) -> bool:
        used = self.state.inputs(check)
        if any(each.sort == "table" and each.key in used for each in self.state.search.everything):
            is_split = not all(map(self.is_whole_text, needs))
            return is_split or not own.isdisjoint(self._unknown_tables)
        # Its table is of a kind that no check reads, so only its size shows.
        cells = self.state.search.main.work.alphabet_size**2
        return not needs or any(
            not own.isdisjoint(each.nodes) and each.size > cells / 2
            for each in attempts_in(self.state)
        )

    def _cost(self, given: Check, need: Check, own: set[Node]) -> float:
        """Of using `given` where the reference uses `need`. Over 1, it cannot stand for it."""
        if given is need or (self.is_whole_text(given) and self.is_whole_text(need)):
            return 0
        if (
            need.charged_to
            and getattr(need, "whole", False)
            and given.sort == "text"
            and given in self._needs(need)
        ):
            return 0.25  # its pairs were gone through, and not counted
        if need.sort == "tokens" and self.is_whole_text(given):
            return 0.5  # a second, wrong vocabulary
        if (
            need.sort == "text" and given.sort == "table"
        ):  # counts say all that a loss needs of a text
            sources = [*self._needs(given)]
            return (
                self._cost(sources[0], need, own)
                if [each.sort for each in sources] == ["text"]
                else 2
            )
        if (
            need.sort == "table"
            and given in self._needs(need)
            and not own.isdisjoint(self._unknown_tables)
        ):
            return 0.5  # a second, wrong copy of the table
        return 2 if given.sort != need.sort else 0.5 if self.is_whole_text(given) else 1

    def is_whole_text(self, check: Check) -> bool:
        search = self.state.search
        return check.sort == "text" and len(search.expected(check)) == len(
            search.main.work(given_text)
        )

    @cached_property
    def _unknown_tables(self) -> set[Node]:
        attempts = attempts_in(self.state)
        tables = [
            each
            for each in attempts
            if not each.observation
            or (isinstance(each.observation.value, Grid | Outline) and not each.is_repeat)
        ]
        return {node for each in tables for node in each.nodes}


def has_table(checks: Iterable[Check]) -> bool:
    return any(each.sort == "table" for each in checks)


def has_result(checks: Iterable[Check]) -> bool:
    return any(each.sort in ("table", "number") for each in checks)


def _are_tokens(checks: Iterable[Check]) -> bool:
    return all(each.sort == "tokens" for each in checks)
