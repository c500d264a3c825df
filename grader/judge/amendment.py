"""Where one small edit is shown to restore lost results, they have one mistake, and it is there."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from grader.checks import Check, Verdict
from grader.judge.blame import Blame
from grader.judge.editing import EditSearch
from grader.judge.edits import Edit
from grader.judge.program import Program
from grader.judge.repair import Repaired
from grader.judge.rerun import Asking, Reruns
from grader.judge.ruling import Ruling
from grader.judge.search import Search, prominence
from grader.judge.verdicts import rule
from grader.judge.walk import Walked, walk
from grader.lineage.nodes import Node
from grader.records.evidence import Observation
from grader.records.findings import HARD_CODED

Rulings = dict[Check, Ruling]
MAX_SEARCHES = 3
FEW, SOME, MANY = 16, 48, 160  # edits: more where points are at stake, and not only the place
MOST_TRIED = 4  # on the whole notebook, of each batch


def amended(
    rulings: Rulings, real: Walked, required: set[Check], reruns: Reruns
) -> Asking[Rulings]:
    program, searches = Program(real.state.lineage), 0
    for check in [each for each in rulings if each in required]:
        ruling = rulings[check]
        blame = ruling.blame or ruling.stranger
        if not blame or ruling.edit or searches == MAX_SEARCHES:
            continue
        search = EditSearch(real, blame, program, reruns)
        if count := _edits_worth_trying(check, rulings, search):
            searches += 1
            if outcome := (yield from _best_outcome(check, rulings, search, count)):
                rulings = rulings | outcome.rulings(rulings, real, blame)
                program = program.edited(outcome.edit)
    return rulings


def _edits_worth_trying(check: Check, rulings: Rulings, search: EditSearch) -> int:
    ruling, expected = rulings[check], search.real.state.search.expected(check)
    if ruling.verdict.diagnosis == HARD_CODED or (check.sort == "number" and math.isinf(expected)):
        return 0  # much gives an infinity
    failed = [rulings[each].verdict for each in _failed(rulings)]
    if len(failed) > 1 and not all(each.diagnosis for each in failed):
        return MANY
    if any(node.unbound for node in search.blame.nodes) and ruling.blame:
        return 0  # the error says where
    return FEW if ruling.verdict.diagnosis else SOME


def _failed(rulings: Rulings) -> set[Check]:
    return {check for check, ruling in rulings.items() if ruling.blame and not ruling.edit}


def _best_outcome(
    check: Check, rulings: Rulings, search: EditSearch, count: int
) -> Asking["_Outcome | None"]:
    """The likeliest edit of those that restore most. None that spoils a right result will do."""
    real, best, most = search.real, None, 0
    bystanders = real.state.search.assignment.bystanders
    inputs = [each for each in bystanders if each.charged_to == check.id]
    goals = [check, *(each for each in inputs if not real.state.seen(each))]
    for batch in search.batches(count):
        for edit in (yield from search.giving(batch, goals))[:MOST_TRIED]:
            outcome = yield from _tried(edit, search.program, real, [*rulings], search.reruns)
            if outcome and outcome.mends(check, rulings) and not outcome.spoils(real):
                if all(map(outcome.gives, _failed(rulings))):
                    return outcome
                restored = sum(outcome.gives(each) for each in rulings if not real.earns(each))
                best, most = (outcome, restored) if restored > most else (best, most)
        if best:
            break
    return best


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
        return self.edited.earns(check) and any(
            map(self._is_changed, self.edited.state.seen(check))
        )

    def mends(self, check: Check, rulings: Rulings) -> bool:
        """Unlike an edit that puts the right value where the later results do not find it."""
        later = [
            each
            for each in self.edited.state.followers(check)
            if each in rulings and check.id in rulings[each].verdict.follows
        ]
        return self.gives(check) and (not later or any(map(self.gives, later)))

    def spoils(self, real: Walked) -> bool:
        cells = {node.step.cell for node in self._changed}
        return any(
            check.sort and real.earns(check) and not self.edited.earns(check)
            for check, seen in real.found.items()
            if seen.step.cell in cells and check.is_distinctive(real.state.search.expected(check))
        )

    def rulings(self, old: Rulings, real: Walked, blame: Blame) -> Rulings:
        lost = {each.id for each in old if not old[each].is_earned and self.gives(each)}
        restored = [
            each
            for each, ruling in old.items()
            if self.gives(each)
            and (not ruling.is_earned or lost.intersection(ruling.verdict.follows))
        ]
        payer = next(each for each in old if each in restored or self._is_remade(each, real))
        new = {}
        for each in restored:
            verdict = Verdict("carried", old[each].verdict.observation, follows=(payer.id,))
            new[each] = Ruling(verdict, f"The edit that puts {payer.id} right restores it.")
        # What looked like the same mistake again may have been no attempt at that task.
        for each, ruling in rule(Repaired(self.edited, self.edited), [*old]).items():
            if ruling.verdict.status == "missing" and lost.intersection(old[each].verdict.follows):
                new[each] = Ruling(Verdict("missing"), ruling.why)
        for each in [each for each in (payer, *restored) if each.id == payer.id]:  # all its parts
            why = "One small edit gives the right result."
            is_known = old[each].verdict.status == "fail"
            ruling = old[each] if is_known else Ruling(Verdict("fail"), why, blame=blame)
            new[each] = replace(ruling, verdict=replace(ruling.verdict, doubt=None), edit=self.edit)
        return new

    def _is_remade(self, check: Check, real: Walked) -> bool:
        """Whether the edit gives the first version of this, where only a later one was right."""

        def first(run: Walked) -> Observation | None:
            seen = run.state.seen(check)
            return min(
                seen,
                key=lambda each: (prominence(each), each.step.cell, each.step.node),
                default=None,
            )

        new, old = first(self.edited), first(real)
        if not new or check.sort in (None, "number") or not self._is_changed(new):
            return False
        return not old or (old.step.cell, old.name) != (new.step.cell, new.name)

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
