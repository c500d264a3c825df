"""Where one small edit is shown to restore lost results, they have one mistake, and it is there."""

import math

from grader.checks import Check
from grader.judge.edits.editor import Edit
from grader.judge.edits.outcome import Outcome, Rulings
from grader.judge.edits.program import Program
from grader.judge.edits.search import EditSearch
from grader.judge.repair import Repaired
from grader.judge.rerun import Asking, Reruns
from grader.judge.search import Search
from grader.judge.walk import walk
from grader.records.findings import HARD_CODED

MAX_SEARCHES = 3
FEW, SOME, MANY = 32, 48, 160  # edits: more where points are at stake, and not only the place
MOST_TRIED = 4  # on the whole notebook, of each batch


def amended(
    rulings: Rulings, repaired: Repaired, required: set[Check], reruns: Reruns
) -> Asking[Rulings]:
    real = repaired.real
    program, searches = Program(real.state.lineage), 0
    for check in [each for each in rulings if each in required]:
        ruling = rulings[check]
        blame = ruling.blame or ruling.stranger
        if not blame or ruling.edit or searches == MAX_SEARCHES:
            continue
        search = EditSearch(check, real, blame, program, reruns)
        if count := _edits_worth_trying(rulings, search):
            searches += 1
            if outcome := (yield from _best_outcome(rulings, search, count)):
                rulings = rulings | outcome.rulings(rulings, repaired, check, blame)
                program = program.edited(outcome.edit)
    return rulings


def _edits_worth_trying(rulings: Rulings, search: EditSearch) -> int:
    check = search.check
    ruling, expected = rulings[check], search.real.state.search.expected(check)
    if ruling.verdict.diagnosis == HARD_CODED or (check.sort == "number" and math.isinf(expected)):
        return 0  # much gives an infinity
    failed = [rulings[each].verdict for each in _failed(rulings)]
    is_mixed_up = search.blame.attempt.is_repeat  # and so another result may be missing for it
    if is_mixed_up or (len(failed) > 1 and not all(each.diagnosis for each in failed)):
        return MANY
    is_misspelt = any(node.is_misspelt for node in search.blame.nodes)
    return FEW if ruling.verdict.diagnosis or is_misspelt else SOME


def _failed(rulings: Rulings) -> set[Check]:
    return {check for check, ruling in rulings.items() if ruling.blame and not ruling.edit}


def _best_outcome(rulings: Rulings, search: EditSearch, count: int) -> Asking[Outcome | None]:
    """The likeliest edit of those that restore most. None that spoils a right result will do."""
    best, most = None, 0
    carried = [each for each in rulings if search.check.id in rulings[each].verdict.follows]
    for batch in search.batches(count):
        for edit in (yield from search.promising(batch))[:MOST_TRIED]:
            outcome = yield from _tried(edit, search, [*rulings])
            if outcome and outcome.mends(search.check, rulings) and not outcome.spoils():
                if all(map(outcome.accounts_for, [*_failed(rulings), *carried])):
                    return outcome
                restored = sum(map(outcome.is_right, rulings))
                best, most = (outcome, restored) if restored > most else (best, most)
        if best:
            break
    return best


def _tried(edit: Edit, search: EditSearch, checks: list[Check]) -> Asking[Outcome | None]:
    view = yield from search.reruns.of_cells(search.program.edited(edit).cells)
    if not view:
        return None
    real, lineage = search.real.state.search, search.blame.explanation.lineage
    reached = {node.step.id for node in lineage.after(lineage.in_statement(edit.statement))}
    return Outcome(
        edit,
        walk(Search(real.assignment, view, other=real.main), checks),
        reached,
        checks,
        search.real,
    )
