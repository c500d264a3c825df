"""A verdict with all that it rests on, and the finding that the report gets of it."""

import math
from dataclasses import dataclass

from grader.checks import Check, Verdict
from grader.checks.base import Facts
from grader.judge.blame import Blame
from grader.judge.edits.editor import Edit
from grader.judge.fix import place_to_fix
from grader.judge.search import Mistakes, Search
from grader.lineage.nodes import Statement
from grader.records.evidence import Observation, Outline
from grader.records.findings import Finding


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    why: str = ""  # for `grade-admin explain`; empty where the check gave its own verdict
    given: Mistakes = ()  # the earlier mistakes that its expected value is computed with
    blame: Blame | None = None
    made_by: str = ""  # that of its mistakes
    stranger: Blame | None = None  # of a missing result: a failure that stands in its place
    edit: Edit | None = None  # which was shown to give the right result

    @property
    def is_earned(self) -> bool:
        return self.verdict.status in ("pass", "carried")


def sound_statements(search: Search, rulings: dict[Check, Ruling]) -> set[Statement]:
    """Those of helpers that have given a right result, of a sort that chance does not give."""
    right = [
        ruling.verdict.observation
        for check, ruling in rulings.items()
        if ruling.verdict.status == "pass" and check.sort
        if check.sort != "number"
        or (search.follows_text(check) and check.is_distinctive(search.expected(check)))
    ]
    nodes = {node for seen in right if seen for node in search.main.lineage.behind(seen)}
    return {node.statement for node in nodes if node.statement.function and not node.step.error}


def finding(search: Search, check: Check, ruling: Ruling, sound: set[Statement]) -> Finding:
    verdict, blame = ruling.verdict, ruling.blame
    seen, figure, gap = verdict.observation, verdict.figure, None
    if ruling.why and seen:
        figure = check.figure(seen, search.expected(check, ruling.given), search.main)
        gap = _gap(seen, search.expected(check))
    place = None
    if seen and seen.site.line:
        place = seen.site.cell, seen.site.line
    elif blame:
        place = blame.attempt.step.cell, blame.attempt.step.line
    failure = blame.failure if blame else verdict.failed
    fix_at = failure.place if failure else place if verdict.status == "fail" else None
    made_by = ruling.made_by or (check.made_by(seen, search.main) if seen and blame else "")
    if ruling.edit:
        fix_at = ruling.edit.statement.cell, ruling.edit.statement.line
    elif ruling.stranger and any(node.unbound for node in ruling.stranger.nodes):
        fix_at = place_to_fix(ruling.stranger, check, "", sound)
    elif blame:
        fix_at = place_to_fix(blame, check, made_by, sound)
    return Finding(
        check=check.id,
        part=check.part,
        status=verdict.status,
        diagnosis=verdict.diagnosis,
        cell=place and place[0],
        line=place and place[1],
        name=seen.name if seen else blame.attempt.name if blame else "",
        follows=verdict.follows,
        undecided=verdict.status in ("pass", "carried") and bool(verdict.doubt),
        doubt=verdict.doubt,
        gap=gap,
        fix_at=fix_at,
        failed_at=(failure.cell, failure.line) if failure else None,
        facts=_facts(search, check, ruling),
        figure=figure,
    )


def _facts(search: Search, check: Check, ruling: Ruling) -> Facts:
    seen, facts = ruling.verdict.observation, {}
    if seen and isinstance(value := seen.value, Outline):
        size = " by ".join(f"{side:,}" for side in value.shape)
        remark = "outline" if size else "nothing" if value.type == "None" else "method"
        facts = {"remark": remark, "type": value.type, "size": size}
    if ruling.why:
        expected = search.expected(check, ruling.given)
        for name, each in (("right", expected), ("checkpoint", search.expected(check))):
            if described := check.describe(each):
                facts[name] = described
        facts |= check.facts(seen, expected, search.main)
    facts |= ruling.verdict.facts
    if ruling.blame and (last := ruling.blame.lacks_return):
        facts |= {
            "hint": "no_return",
            "function": getattr(last.function and last.function.tree, "name", ""),
        }
    elif ruling.blame and "FloorDiv" in ruling.blame.operations:
        facts["hint"] = "floor_division"
    elif ruling.edit:
        facts["hint"] = f"one_{ruling.edit.kind}"
    return facts


def _gap(seen: Observation, checkpoint: object) -> float | None:
    if isinstance(seen.value, float) and isinstance(checkpoint, int | float) and checkpoint:
        return gap if math.isfinite(gap := seen.value / checkpoint - 1) else None
    return None
