"""What the whole notebook gives with an edit, and what that means for its checks."""

from dataclasses import dataclass, replace
from functools import cached_property

from grader.checks import Check, Verdict
from grader.judge.blame import Blame
from grader.judge.edits.editor import Edit
from grader.judge.repair import Repaired
from grader.judge.ruling import Ruling
from grader.judge.search import prominence
from grader.judge.verdicts import rule
from grader.judge.walk import Walked
from grader.lineage.nodes import Node
from grader.records.evidence import Observation

Rulings = dict[Check, Ruling]


@dataclass(frozen=True)
class Outcome:
    """Of the whole notebook with the edit."""

    edit: Edit
    edited: Walked
    reached: set[str]  # the steps that the statement had a part in before, as a shared table has
    checks: list[Check]
    real: Walked

    def gives(self, check: Check) -> bool:
        """Whether the notebook now has this value, and has it by way of the edit."""
        state = self.edited.state
        seen = [
            each
            for each in state.seen(check)
            if self._is_changed(each) or each.step.id in self.reached
        ]
        # No twin is there to confirm an infinity, but little else gives one once all is right.
        is_infinite = any(each.shown and each.identity == "inf" for each in seen)
        return bool(seen) and (self.edited.earns(check) or is_infinite)

    def restores(self, check: Check, old: Ruling) -> bool:
        """Where a right version was there before, the edit must reach the one that was wrong."""
        reached = self.reached.union(node.step.id for node in self._changed)
        if self.real.earns(check) and old.blame and old.blame.attempt.step.id not in reached:
            return False
        return self.gives(check)

    def is_right(self, check: Check) -> bool:
        match = self.edited.matches.get(check)
        return bool(match and match.is_right)

    def accounts_for(self, check: Check) -> bool:
        """Whether it is right now and not only carried, or was never attempted."""
        return self.is_right(check) or check in self._missing

    def mends(self, check: Check, old: Rulings) -> bool:
        """Unlike an edit that puts the right value where the later results do not find it."""
        if not self.restores(
            check, old[check]
        ):  # the attempt may have been at a task that seemed not to be done
            follows_text = self.real.state.search.follows_text  # unlike what any broken table gives
            missing = [
                each for each in old if old[each].verdict.status == "missing" and follows_text(each)
            ]
            return (
                check.sort == "number"
                and any(self.restores(each, old[each]) for each in missing)
                and check in self._missing
            )
        followers = [each for each in self.edited.state.followers(check) if each in old]
        later = [each for each in followers if check.id in old[each].verdict.follows]
        return not later or any(map(self.gives, later))

    def spoils(self) -> bool:
        real = self.real
        cells = {node.step.cell for node in self._changed}
        return any(
            check.sort and real.earns(check) and not self.edited.earns(check)
            for check, seen in real.found.items()
            if seen.step.cell in cells and check.is_distinctive(real.state.search.expected(check))
        )

    def rulings(self, old: Rulings, repaired: Repaired, check: Check, blame: Blame) -> Rulings:
        """Those that change: the first check that was spoilt pays, and the others are carried."""
        regained = [
            each for each in old if not old[each].is_earned and self.restores(each, old[each])
        ]
        lost = {each.id for each in regained}
        carried = [
            each for each in old if {check.id, *lost}.intersection(old[each].verdict.follows)
        ]
        restored = [*regained, *filter(self.gives, carried)]
        payer = self._payer(
            old, [each for each in restored if each in regained or not repaired.earns(each)]
        )
        # What looked like this task, or like the same mistake again, may have been no try at it.
        unproven = [
            each for each in (check, *carried) if not (repaired.earns(each) or self.gives(each))
        ]
        new = {each: self._missing[each] for each in unproven if each in self._missing}
        for each in (payer, *restored):
            if each.id == payer.id:  # all its parts
                new[each] = self._charge(old[each], blame)
            else:
                verdict = Verdict("carried", old[each].verdict.observation, follows=(payer.id,))
                new[each] = Ruling(verdict, f"The edit that puts {payer.id} right restores it.")
        return new

    def _payer(self, old: Rulings, wrong: list[Check]) -> Check:
        spoilt = [
            each for each in old if each in wrong or (old[each].is_earned and self._is_remade(each))
        ]
        # A table's named mistake is charged to it, though a number may have shown it sooner.
        named = [each for each in spoilt if each.sort == "table" and old[each].verdict.diagnosis]
        return named[0] if named and spoilt[0].sort == "number" else spoilt[0]

    def _charge(self, old: Ruling, blame: Blame) -> Ruling:
        if old.verdict.status != "fail":
            why = "One small edit gives the right result."
            return Ruling(Verdict("fail"), why, blame=blame, edit=self.edit)
        # The edit settles whether it is one mistake, but not which name it has.
        doubt = old.verdict.doubt if old.verdict.diagnosis else None
        return replace(old, verdict=replace(old.verdict, doubt=doubt), edit=self.edit)

    @cached_property
    def _missing(self) -> Rulings:
        now = rule(Repaired(self.edited, self.edited), self.checks).items()
        return {
            check: Ruling(Verdict("missing"), ruling.why)
            for check, ruling in now
            if ruling.verdict.status == "missing"
        }

    def _is_remade(self, check: Check) -> bool:
        """Whether the edit gives the first version of this, where only a later one was right."""
        seen = self.edited.state.seen(check)
        if not seen or check.sort in (None, "number"):
            return False
        first = min(seen, key=lambda each: (prominence(each), each.step.cell, each.step.node))
        were_right = {(each.step.cell, each.name) for each in self.real.state.seen(check)}
        return self._is_changed(first) and (first.step.cell, first.name) not in were_right

    def _is_changed(self, seen: Observation) -> bool:
        return not self._changed.isdisjoint(self.edited.state.lineage.nodes_of(seen))

    @cached_property
    def _changed(self) -> set[Node]:
        lineage, statement = self.edited.state.lineage, self.edit.statement
        start = statement.cell, statement.tree.lineno
        own = [
            node
            for node in lineage.nodes
            for each in filter(None, (node.statement, node.statement.function))
            if (each.cell, each.line) == start
        ]
        return lineage.after(own).union(own)
