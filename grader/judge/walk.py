"""Walks the checks in order and gives each a finding. The rules are in docs/grading.md."""

from dataclasses import replace

import numpy as np

from grader.checks import Assignment, Check, View
from grader.judge.accusation import typed_result
from grader.judge.rivals import Ledger, Rival, Standing
from grader.judge.sightings import Origin, Search, Sighting, World
from grader.records.evidence import Observation
from grader.records.findings import HARD_CODED, Finding, Status

CLEAR_SUPPORT = 4  # more than a loss and its two units, which a slightly wrong table also gives


def judge(assignment: Assignment, main: View, twins: list[View]) -> tuple[list[Finding], bool]:
    """The findings, and whether a twin at full length might settle some of them."""
    walk = _Walk(assignment, main, twins)
    with np.errstate(all="ignore"):
        findings: dict[Check, Finding] = {}
        for check in assignment.checks:
            for each in (*walk.first_in_line(check), check):
                findings[each] = findings.get(each) or walk.decide(each)
    return list(findings.values()), walk.search.wants_full_twin


class _Walk:
    def __init__(self, assignment: Assignment, main: View, twins: list[View]) -> None:
        self.main = main
        self.search = Search(assignment, main, twins)
        self.ledger = Ledger(self.search)

    def first_in_line(self, check: Check) -> list[Check]:
        others = [each for each in self.search.assignment.checks if each.id == check.yields_to]
        if not others or self._right(check):
            return []
        rivals = self.ledger.rivals(check, right_is_present=False)
        return [] if any(rival.standing is Standing.NAMED for rival in rivals) else others

    def decide(self, check: Check) -> Finding:
        ledger = self.ledger
        right = self._right(check)
        if right and right.origin is not Origin.TYPED:
            if rival := self._followed_instead(check):
                return self._charged(check, rival)
            return self._earned(check, right)
        if typed := self._typed(check):
            return self._finding(check, "fail", typed, (), diagnosis=HARD_CODED)
        rival = max(
            ledger.rivals(check, right_is_present=False), key=lambda each: each.rank, default=None
        )
        if not rival or rival.standing < Standing.FROM_EARLIER_STEP:
            if near := self._near(check):
                return self._earned(check, near)
            if again := ledger.same_helper(check):
                return self._earned(check, again)
            unexplained = rival and rival.standing is Standing.PLAUSIBLE and rival.distance < 1
            if check.implied and not unexplained and (implied := self._implied(check, rival)):
                return implied
        return self._charged(check, rival) if rival else self._finding(check, "missing", None, ())

    def _right(self, check: Check) -> Sighting | None:
        worlds, found = self.ledger.worlds(check), []
        for world in worlds:
            sighting = self.search.sight(check, world)
            if not sighting or (
                sighting.origin is Origin.UNDECIDED and self._is_another_result(check, sighting)
            ):
                continue
            # After a mistake, one result can have the value that another should have had.
            shared = len(worlds) > 1 and self.ledger.is_claimed(sighting.observation, check)
            if shared and self.ledger.is_out_of_reach(check, sighting.observation):
                continue
            if sighting.origin is Origin.COMPUTED and not shared:
                return sighting
            found.append(sighting)
        return max(reversed(found), key=lambda each: each.origin, default=None)

    def _is_another_result(self, check: Check, sighting: Sighting) -> bool:
        """Two results can agree on this text, as infinities do. The twin tells which one it is."""
        observation, twin = sighting.observation, self.search.twins[0]
        there = twin.counterpart(observation)
        return self.ledger.is_claimed(observation, check) and any(
            each is there
            for other in self.search.assignment.checks
            if other is not check
            for world in self.ledger.worlds(other)
            for each, _ in self.search.matches(other, world, twin)
        )

    def _followed_instead(self, check: Check) -> Rival | None:
        """Where both appear, a wrong version is graded only if later results follow it alone."""
        ledger = self.ledger
        settled = min(CLEAR_SUPPORT, len(ledger.followers(check)))
        if ledger.is_followed(check) or ledger.support(check, (), None) >= settled:
            return None
        followed = [rival for rival in ledger.rivals(check, right_is_present=True) if rival.support]
        rival = max(followed, key=lambda each: each.rank, default=None)
        if not rival:
            return None
        clear = rival.support >= CLEAR_SUPPORT
        # Against a whole chain of results, one number that fits the right value does so by chance.
        by_chance = int(clear and ledger.is_followed(check, rival.mistakes))
        return rival if ledger.support(check, (), rival.mistakes, not clear) <= by_chance else None

    def _near(self, check: Check) -> Sighting | None:
        for world in self.ledger.worlds(check):
            for sighting in self.search.sight_near(check, world):
                if sighting.origin is not Origin.TYPED and not self.ledger.is_claimed(
                    sighting.observation, check
                ):
                    if sighting.origin is Origin.COMPUTED:
                        return sighting
                    self.search.wants_full_twin = True
        return None

    def _implied(self, check: Check, rival: Rival | None) -> Finding | None:
        """A value that was never held anywhere is shown by what was computed from it."""
        if rival and not self.ledger.support(check, (), rival.mistakes):
            return None
        for later in self.ledger.followers(check):
            sighting = self._right(later)
            if sighting and sighting.origin is Origin.COMPUTED:
                place = sighting.observation.site
                return self._finding(check, "pass", None, ()).model_copy(
                    update={"cell": place.cell, "line": place.line}
                )
        for mistake in check.mistakes:
            if not rival and self.ledger.support(check, (mistake,), ()):
                self.ledger.charge(check, (mistake,))
                return self._finding(check, "fail", None, (), diagnosis=mistake.diagnosis)
        return None

    def _typed(self, check: Check) -> Observation | None:
        search = self.search
        found = search.matches(check, ())[:60]
        typed = [
            each for each, value in found if search.origin(check, (), each, value) is Origin.TYPED
        ]
        # The rounding of a computed value can be unchanged by chance.
        sources = check.find_near(search.expected(check, ()), self.main) if typed else []
        if all(check.is_echo(each, self.main) for each in typed) and not any(
            map(search.is_unchanged, sources)
        ):
            typed = [
                each for each in typed if each.site.literal or check.is_written_out(each, self.main)
            ]
        typed = typed or [
            each
            for each in check.find_reworked(search.expected(check, ()), self.main)
            if each.site.literal and not self.ledger.is_claimed(each, check)
        ]
        if not any(check.may_be_accused(each, self.main) for each in typed):
            return None
        computed_too = {
            each.site.id
            for other in search.assignment.checks
            if other is not check
            and other.is_telling(expected := search.expected(other, ()))
            and (sighting := search.sight(other, ()))
            and sighting.origin is Origin.COMPUTED
            for each in other.find(expected, self.main)
            if each.site.literal
        }
        return typed_result(check, typed, computed_too, self.main)

    def _earned(self, check: Check, sighting: Sighting) -> Finding:
        undecided = sighting.origin is Origin.UNDECIDED
        self.search.wants_full_twin |= undecided
        if any(each is sighting.observation for each, _ in self.search.matches(check, ())):
            sighting = replace(sighting, world=())  # right on this text, whatever the twin shows
        finding = self._finding(
            check,
            "carried" if sighting.world else "pass",
            sighting.observation,
            sighting.world,
            sighting.expected,
        )
        follows = tuple(
            dict.fromkeys(self.ledger.charged[mistake].id for mistake in sighting.world)
        )
        return finding.model_copy(update={"undecided": undecided, "follows": follows})

    def _charged(self, check: Check, rival: Rival) -> Finding:
        world = tuple(mistake for mistake in rival.sighting.world if mistake not in rival.mistakes)
        diagnosis = next(filter(None, (mistake.diagnosis for mistake in rival.mistakes)), None)
        self.ledger.charge(check, rival.mistakes)
        return self._finding(check, "fail", rival.sighting.observation, world, diagnosis=diagnosis)

    def _finding(
        self,
        check: Check,
        status: Status,
        observation: Observation | None,
        world: World,
        matched: object = None,
        diagnosis: str | None = None,
    ) -> Finding:
        expected = self.search.expected(check, world) if matched is None else matched
        described = {
            "right": check.describe(expected),
            "checkpoint": check.describe(self.search.expected(check, ())),
        }
        facts = {name: text for name, text in described.items() if text} | check.facts(
            observation, expected, self.main
        )
        finding = Finding(
            check=check.id, part=check.part, status=status, diagnosis=diagnosis, facts=facts
        )
        if observation is None:
            return finding
        site = observation.site
        in_notebook = 0 < site.cell <= len(self.main.cells)
        figure = check.figure(observation, expected, self.main)
        return finding.model_copy(
            update={
                "cell": site.cell if in_notebook else None,
                "line": site.line,
                "name": observation.name,
                "figure": figure,
            }
        )
