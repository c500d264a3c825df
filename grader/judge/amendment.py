"""Where one small edit is shown to restore lost results, they have one mistake, and it is there."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from grader.checks import Check, Verdict
from grader.judge.blame import Blame
from grader.judge.editing import EditSearch
from grader.judge.edits import Edit
from grader.judge.program import Program
from grader.judge.rerun import Asking, Reruns
from grader.judge.ruling import Ruling
from grader.judge.search import Search
from grader.judge.walk import Walked, walk
from grader.lineage.nodes import Node
from grader.records.findings import HARD_CODED

Rulings = dict[Check, Ruling]
MAX_SEARCHES = 3


def amended(
    rulings: Rulings, real: Walked, required: set[Check], reruns: Reruns
) -> Asking[Rulings]:
    program, searches = Program(real.state.lineage), 0
    for check in [each for each in rulings if each in required]:
        ruling, lost = rulings[check], [each for each in rulings if not rulings[each].is_earned]
        blame = ruling.blame or ruling.stranger
        if not blame or check not in lost or ruling.edit or searches == MAX_SEARCHES:
            continue
        search = EditSearch(real, blame, program, reruns)
        is_alone = sum(rulings[each].verdict.status == "fail" for each in lost) < 2
        if not _may_help(check, ruling, search, is_alone):
            continue
        searches += 1
        bystanders = real.state.search.assignment.bystanders
        goals = [check, *(each for each in bystanders if each.charged_to == check.id)]
        for edit in (yield from search.edits_giving(goals, not ruling.verdict.diagnosis)):
            outcome = yield from _tried(edit, program, real, [*rulings], reruns)
            if outcome and outcome.gives(check) and not outcome.spoils(real):
                rulings = rulings | outcome.rulings(rulings, real, check, blame)
                program = program.edited(edit)
                break
    return rulings


def _may_help(check: Check, ruling: Ruling, search: EditSearch, is_alone: bool) -> bool:
    expected = search.real.state.search.expected(check)
    if ruling.verdict.diagnosis == HARD_CODED or (check.sort == "number" and math.isinf(expected)):
        return False  # much gives an infinity
    return not (is_alone and ruling.blame) or len(search.suspects) > 1


def _tried(
    edit: Edit, program: Program, real: Walked, checks: list[Check], reruns: Reruns
) -> Asking["_Outcome | None"]:
    view, search = (yield from reruns.of_cells(program.edited(edit).cells)), real.state.search
    if not view:
        return None
    return _Outcome(edit, walk(Search(search.assignment, view, other=search.main), checks))


@dataclass(frozen=True)
class _Outcome:
    """Of the whole notebook with the edit."""

    edit: Edit
    edited: Walked

    def gives(self, check: Check) -> bool:
        """Whether the notebook now has this value, and has it by way of the edit."""
        state = self.edited.state
        return (self.edited.earns(check) or bool(check.charged_to)) and any(
            not self._changed.isdisjoint(state.lineage.nodes_of(each)) for each in state.seen(check)
        )

    def spoils(self, real: Walked) -> bool:
        cells = {node.step.cell for node in self._changed}
        return any(
            check.sort and real.earns(check) and not self.edited.earns(check)
            for check, seen in real.found.items()
            if seen.step.cell in cells and check.is_distinctive(real.state.search.expected(check))
        )

    def rulings(self, old: Rulings, real: Walked, check: Check, blame: Blame) -> Rulings:
        restored = [each for each in old if not old[each].is_earned and self.gives(each)]
        payer = self._first_spoilt(old, real, restored) or check
        why = "One small edit gives the right result."
        charge = Ruling(Verdict("fail"), why, blame=blame, edit=self.edit)
        new = {payer: charge}
        if old[payer].verdict.status == "fail":
            verdict = replace(old[payer].verdict, doubt=None)
            new = {payer: replace(old[payer], verdict=verdict, edit=self.edit)}
        for each, ruling in old.items():
            is_freed = each in restored and each.id != payer.id
            follows = [each.id for each in restored if each.id in ruling.verdict.follows]
            if is_freed or (follows and self.gives(each)):
                verdict = Verdict("carried", ruling.verdict.observation, follows=(payer.id,))
                new[each] = Ruling(verdict, f"The edit that puts {payer.id} right restores it.")
            elif each in restored and each is not payer:  # another part of it
                new[each] = replace(ruling, edit=self.edit)
        return new

    def _first_spoilt(self, old: Rulings, real: Walked, restored: list[Check]) -> Check | None:
        """It may be one that was thought right, since later results seemed to follow from it."""
        state = self.edited.state
        spoilt = {each.id for each in restored}
        spoilt |= {
            each.id
            for each in old
            if real.earns(each) and each not in real.found and self.gives(each)
        }
        spoilt |= {
            each.charged_to
            for each in state.search.assignment.bystanders
            if not real.state.seen(each) and self.gives(each)
            if any(one.id == each.charged_to and self.gives(one) for one in old)
        }
        return next((each for each in old if each.id in spoilt), None)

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
