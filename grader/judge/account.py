"""Puts a decision into plain words: what was seen, what the twin showed, and what won."""

from collections.abc import Iterator

from grader.checks import Check, View
from grader.checks.base import show_number
from grader.judge.case import Decision
from grader.judge.ruling import Ruling
from grader.judge.search import Origin, Search
from grader.judge.trials import Patch
from grader.records.account import Account, Reasoning, Sighting
from grader.records.evidence import Coding, Grid, Observation, Outline, Sequence, String, Symbols

MOST_OTHERS = 5
ORIGINS = {
    Origin.COMPUTED: "",
    Origin.UNDECIDED: ", but the twin could not show that it is computed",
    Origin.UNFOLLOWING: ", but it is wrong on the twin",
    Origin.TYPED: ", but it does not follow from the text",
}


def account_of(decision: Decision) -> Account:
    search = decision.search
    return Account(
        judgement=decision.judgement,
        reasonings=tuple(_reasoning(search, *each) for each in decision.rulings.items()),
        twins=tuple(len(twin.work.text) for twin in search.twins),
        repairs=tuple(map(_repair, decision.patches)),
        everything=tuple(_sighting(each, search) for each in search.main.evidence.observations),
    )


def _reasoning(search: Search, check: Check, ruling: Ruling) -> Reasoning:
    seen = ruling.verdict.observation
    winner = _sighting(seen, search) if seen else None
    if not ruling.why:
        why = "The reference's own conditions on the run decided it."
        return Reasoning(check.id, check.part, why, winner=winner)
    twin = search.work(check, ruling.given, search.twins[0]) if search.twins else None
    others = {each.value: each for each in reversed([*_others(search, check)])}
    others.pop(winner.value if winner else "", None)
    return Reasoning(
        check.id,
        check.part,
        ruling.why + _edit(ruling),
        expected=check.describe(search.expected(check, ruling.given)) or "",
        expected_on_twin=(twin and check.describe(check.expected(twin))) or "",
        winner=winner,
        others=tuple(others.values())[::-1][:MOST_OTHERS],
    )


def _edit(ruling: Ruling) -> str:
    if not ruling.edit:
        return ""
    statement, code = ruling.edit.statement, ruling.edit.code
    return f" It is right with this at cell {statement.cell}, line {statement.line}: {code}"


def _others(search: Search, check: Check) -> Iterator[Sighting]:
    for mistakes in [(), *((each,) for each in check.mistakes)]:
        name = mistakes and (mistakes[0].diagnosis or "an unnamed mistake")
        what = f"what {name} gives" if mistakes else "the right value"
        for each in search.candidates(check, mistakes):
            is_new = not mistakes or each.observation not in dict(search.matches(check))
            if is_new and each.observation.site.role not in ("inner", "passed"):
                yield _sighting(each.observation, search, what + ORIGINS[each.origin])


def _repair(patch: Patch) -> Sighting:
    attempt, statement = patch.attempt, patch.attempt.statement
    assert statement
    where = f"{attempt.name or 'the result'}, cell {statement.cell}, line {statement.line}"
    return Sighting(where, patch.check.id)


def _sighting(seen: Observation, search: Search, remark: str = "") -> Sighting:
    site, step = seen.site, seen.step
    where = f"{seen.name or 'a value'}, {site.role} in cell {site.cell}, line {site.line}"
    if site.in_function:
        where += f" (from cell {step.cell}, line {step.line})"
    return Sighting(where, _value(seen), _on_twin(seen, search.twins), remark)


def _on_twin(seen: Observation, twins: tuple[View, ...]) -> str:
    there = twins[0].counterpart(seen) if twins else None
    return _value(there) if there else ""


def _value(seen: Observation) -> str:
    match seen.value:
        case float(number):
            return show_number(number, 7)
        case String(content=content):
            return f"{len(content):,} characters, {content[:30]!r}"
        case Grid(shape=shape, picture=picture) as grid:
            total = show_number(float(grid.values[grid.values == grid.values].sum()), 2)
            return f"a {_size(shape)} {'picture' if picture else 'table'} that sums to {total}"
        case Symbols(tokens=tokens, direction=direction):
            return f"{len(tokens)} tokens ({direction.replace('_', ' ')})"
        case Coding(text=text, direction=direction):
            return f"a call that {'encoded' if direction == 'to_id' else 'decoded'} {text[:12]!r}"
        case Sequence(length=length):
            return f"a sequence of {length:,}"
        case Outline(type=kind, shape=shape):
            return f"{kind}, of size {_size(shape)}" if shape else kind
        case other:
            return f"a record of training ({other.kind})"


def _size(shape: tuple[int, ...]) -> str:
    return " by ".join(f"{side:,}" for side in shape)
