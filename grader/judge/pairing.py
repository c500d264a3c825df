"""Pairs each check that no value explains with its attempt, by inputs and by place."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from grader.checks import Check
from grader.judge.attempts import Attempt, attempts_in
from grader.judge.explanation import Explanation
from grader.judge.fit import Fit, Fitter, has_table
from grader.lineage.nodes import ancestors
from grader.records.evidence import Observation

Pairs = dict[Check, tuple[Attempt, Fit]]
SWAPS_ALLOWED = 1  # students do a task or two out of turn
UNLIKELY = 0.75
MISLABELLED = 0.5
MISPLACED = 0.25  # the cost of each further one, beside 1 for a wrong input


def pair(
    state: Explanation,
    checks: list[Check],
    found: Mapping[Check, Observation],
    charged: Collection[str],
) -> "Pairing":
    """The best fits choose first.

    `found` has the results that need no attempt, and `charged` the steps whose failure is paid for.
    """
    nodes = {check: state.lineage.nodes_of(seen) for check, seen in found.items()}
    spent = {node for each in nodes.values() for node in each}
    behind = ancestors(spent, state.landmarks.keys() - spent)
    free = [each for each in attempts_in(state) if _is_result(each, state)]
    free = [each for each in free if not (each.is_number and behind.issuperset(each.nodes))]
    free = [each for each in free if each.step.id not in charged]
    # A loop that fills a table leaves its last indices behind.
    filling = {node.step for node, own in state.landmarks.items() if has_table(own)}
    free = [each for each in free if each.is_shown or not (each.is_number and each.step in filling)]
    places = {
        check: own[-1].order for check, own in nodes.items() if own and check.sort == "number"
    }
    pairing = Pairing(Fitter.of(state), checks, free, places)
    while offers := list(pairing.offers()):
        # A check that others follow from chooses before them.
        later = {
            each for check in {each.check for each in offers} for each in state.followers(check)
        }
        # And one with few options before one that can do with another.
        options = Counter((each.check, each.cost) for each in offers)
        best = min(
            offers,
            key=lambda each: (
                each.check in later,
                each.cost,
                options[each.check, each.cost],
                each.rank,
            ),
        )
        pairing.settle(best)
    return pairing


def _is_result(attempt: Attempt, state: Explanation) -> bool:
    """Unlike a second copy of a table, or a total on the way to a mean."""
    if not (attempt.observation and attempt.is_number):
        return not attempt.is_repeat
    site = attempt.observation.site
    is_kept = site.role == "returned" or not site.in_function
    return attempt.is_shown or (is_kept and not state.cleared.issuperset(attempt.nodes))


@dataclass(frozen=True)
class _Offer:
    check: Check
    attempt: Attempt
    fit: Fit
    cost: float
    rank: tuple[float, ...]  # among those of one cost


@dataclass
class Pairing:
    fitter: Fitter
    checks: list[Check]
    free: list[Attempt]
    places: dict[Check, int]  # of each numeric result, its order in the run
    pairs: Pairs = field(default_factory=dict)

    def offers(self) -> Iterator[_Offer]:
        for at, check in enumerate(self.checks):
            for attempt in self.free if check not in self.pairs else ():
                if not (fit := self.fitter.fit(check, attempt, self._is_in_place(check, attempt))):
                    continue
                cost = fit.distance + MISPLACED * max(
                    0, self._swaps(check, attempt) - SWAPS_ALLOWED
                )
                if cost == fit.distance or cost < 1.5:
                    cost += MISLABELLED * self._belies(check, attempt)
                    rank = fit.is_repeat, fit.gap, fit.is_hidden, at, fit.order
                    yield _Offer(
                        check, attempt, fit, cost + UNLIKELY * self._is_unlikely(check), rank
                    )

    def stranger(self, check: Check) -> Attempt | None:
        """A result that nothing explains, or a failure, that stands where this one would."""
        state = self.fitter.state
        shown = [each for each in self.free if each.is_shown and not each.is_repeat]
        numbers = [
            each
            for each in shown
            if each.is_number
            and self._is_in_place(check, each)
            and any(map(has_table, self.fitter.inputs(each)))
        ]
        failures = [
            each
            for each in shown
            if each.step.error and not each.observation and self._is_beside(check, each)
        ]
        untrained = (
            each for each in (*numbers, *failures) if state.lineage.trained.isdisjoint(each.nodes)
        )
        return next(untrained, None)

    def _is_beside(self, check: Check, failure: Attempt) -> bool:
        """Whether it comes between the results of the tasks before and after, or shows one."""
        search, marks = self.fitter.state.search, self.fitter.marks
        behind = ancestors(failure.nodes, marks)
        if check.sort != "number":
            own = {name for node in behind if node.step is failure.step for name in node.operations}
            return (
                check.shows_a_table
                and check.gap(own, search.expected(check), search.main) is not None
            )
        numbers = [each for each in search.assignment.checks if each.sort == "number"]
        at = numbers.index(check)
        neighbours = [each for each in numbers[max(at - 1, 0) : at + 2] if each is not check]
        if not (neighbours and all(each in self.places for each in neighbours)):
            return False  # it may as well be the other missing one's
        is_between = self.places[neighbours[0]] < failure.order < self.places[neighbours[-1]]
        return is_between or any(
            each in marks.get(node, ()) for node in behind for each in neighbours
        )

    def _is_in_place(self, check: Check, attempt: Attempt) -> bool:
        return self._swaps(check, attempt) <= SWAPS_ALLOWED and self._is_due(check, attempt)

    def settle(self, offer: _Offer) -> None:
        check, best = offer.check, offer.attempt
        self.pairs[check] = best, offer.fit
        marks = self.fitter.marks
        behind = ancestors(best.nodes, marks)
        self.free = [
            each
            for each in self.free
            if not behind.issuperset(each.nodes)
            or (
                each is not best
                and (each.is_number != best.is_number or self._is_next_turn(each, best))
            )
        ]
        if check.sort == "number":
            self.places[check] = best.order
        if check.sort:
            self.fitter = replace(
                self.fitter, marks={**marks, **dict.fromkeys(best.nodes, frozenset([check]))}
            )

    def _is_next_turn(self, attempt: Attempt, other: Attempt) -> bool:
        """As in a loop over the two parts of the text."""
        seen, view = attempt.observation, self.fitter.state.search.main
        turns = view.at_place_of(seen) if seen and attempt.is_number else []
        return len(turns) == 2 and other.observation in turns

    def _belies(self, check: Check, attempt: Attempt) -> bool:
        """Whether its code lacks the number that this task is known by, or has another task's."""
        state = self.fitter.state
        written = state.lineage.numbers_in(state.own(attempt.nodes))
        return any(
            (each is check) != any(abs(number - each.known_by) <= 1 for number in written)
            for each in state.search.assignment.checks
            if each.known_by
        )

    def _is_unlikely(self, check: Check) -> bool:
        """Nobody asked for a bystander, and without its table a result fits almost anything."""
        is_graded = check in self.fitter.state.search.assignment.checks
        return not is_graded or self.fitter.lacks_table(check)

    def _rank(self, check: Check) -> int:
        return self.fitter.state.search.everything.index(check)

    def _swaps(self, check: Check, attempt: Attempt) -> int:
        """How many results stand on the other side of it than the assignment has them."""
        if check.sort != "number" or check not in self.fitter.state.search.assignment.checks:
            return 0
        return sum(
            (self._rank(other) < self._rank(check)) != (order < attempt.order)
            for other, order in self.places.items()
        )

    def _is_due(self, check: Check, attempt: Attempt) -> bool:
        """Whether the notebook goes on after this task, or got as far as the one before it."""
        numbers = [
            each for each in self.fitter.state.search.assignment.checks if each.sort == "number"
        ]
        if check not in numbers:
            return False
        at = numbers.index(check)
        goes_on = any(self.places.get(each, -1) > attempt.order for each in numbers[at + 1 :])
        return goes_on or at == 0 or numbers[at - 1] in self.places
