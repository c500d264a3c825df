"""One submission before the judge: a pure function of its runs, which may ask for another run."""

import random
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from grader.checks import Assignment, Check, View, Work
from grader.judge.edits.amendment import amended
from grader.judge.failures import explain_failures
from grader.judge.repair import Repaired
from grader.judge.rerun import Asking, Reruns
from grader.judge.ruling import Ruling, finding, sound_statements
from grader.judge.search import Search
from grader.judge.trials import Trial, key, plan
from grader.judge.verdicts import rule
from grader.judge.walk import Walked, walk
from grader.records.evidence import Evidence, String
from grader.records.findings import Finding, Judgement, Request
from grader.records.stream import read_evidence
from grader.records.trace import Trace
from grader.rubric.schema import Rubric

MAX_REPAIR_ROUNDS = 6
LIKELIEST = 2  # trials, which are run before the others
OUTPUT_PER_CELL, OUTPUT_IN_ALL = 4000, 100_000


@dataclass(frozen=True)
class Decision:
    judgement: Judgement
    search: Search
    rulings: dict[Check, Ruling]
    patches: Trial


@dataclass(frozen=True)
class Case:
    assignment: Assignment
    rubric: Rubric
    work: Work
    cells: tuple[str, ...]
    seed: str  # the submission's hash: a twin cannot be prepared for, and a regrade repeats

    def twin(self, full: bool = False) -> Request | None:
        make = self.assignment.twin
        text = make and make(self.work, random.Random(self.seed), full)
        return (
            Request("full_twin" if full else "twin", text, self._sizes(Work(text)))
            if text
            else None
        )

    def decide(self, trace: Trace) -> Asking[Decision]:
        evidence = read_evidence(trace, self.work.text, self.cells)
        search = Search(self.assignment, self._view(evidence, self.work.for_one_student()))
        checks = [each for each in self.assignment.checks if type(each).verdict is Check.verdict]
        search = yield from self._with_twin(search, full=False)
        if (real := walk(search, checks)).is_undecided:
            search = yield from self._with_twin(search, full=True)
            real = walk(search, checks)
        repaired = yield from self._repair(real, checks)
        rulings, findings, by_id = rule(repaired, checks), [], dict[str, Finding]()
        if self.assignment.twin and any(each.blame or each.stranger for each in rulings.values()):
            rulings = yield from amended(
                rulings, repaired, self._required(), self._reruns(search.main)
            )
        is_right = all(each.verdict.status != "fail" for each in rulings.values())
        sound = set() if is_right else sound_statements(search, rulings)
        for check in self.assignment.checks:
            rulings[check] = rulings.get(check) or _own_ruling(check, search, by_id)
            findings.append(finding(search, check, rulings[check], sound))
            by_id[check.id] = findings[-1]
        mended = repaired.latest.state.search.main.evidence if repaired.patches else None
        judgement = Judgement(
            findings=tuple(findings),
            failures=tuple(explain_failures(search, trace.incidents, mended)),
            outputs=_outputs(evidence),
            is_complete=evidence.is_complete,
        )
        return Decision(judgement, search, rulings, repaired.patches)

    def _with_twin(self, search: Search, full: bool) -> Asking[Search]:
        if not (request := self.twin(full)):
            return search
        evidence = read_evidence((yield request), request.text)
        twin = self._view(evidence, Work(request.text), search.main)
        return replace(search, twins=(*search.twins, twin), other=search.other or twin)

    def _repair(self, real: Walked, checks: list[Check]) -> Asking[Repaired]:
        repaired, tried, may_retry = Repaired(real, real), set[Hashable](), True
        for _ in range(MAX_REPAIR_ROUNDS if self.assignment.twin else 0):
            lost, before = {each for each in checks if not repaired.earns(each)}, repaired
            if not (trials := plan(before.latest, lost & self._required(), before.patches, tried)):
                break
            tried.update(map(key, trials))
            # The likeliest usually leave nothing to mend, and the unlikely ones are the slow ones.
            first = LIKELIEST if len(trials) > 2 * LIKELIEST else len(trials)
            reruns = self._reruns(real.state.search.main)
            ran = yield from reruns.with_patches(trials[:first], self.cells)
            repaired = before.after(ran, lost, checks)
            if trials[first:] and not repaired.settles(lost & self._required()):
                ran += yield from reruns.with_patches(trials[first:], self.cells)
                repaired = before.after(ran, lost, checks)
            if repaired.patches is before.patches:
                # Look further only if an early value is known to be wrong.
                if not (may_retry and any(each.sort not in (None, "number") for each in lost)):
                    break
                may_retry = False
        return repaired

    def _reruns(self, main: View) -> Reruns:
        return Reruns(main, self._repair_work, self._sizes(self._repair_work))

    def _required(self) -> set[Check]:
        listed = self.rubric.computed_checks
        return {
            each
            for each in self.assignment.checks
            if each.id in listed and not listed[each.id].extra_credit
        }

    @cached_property
    def _repair_work(self) -> Work:
        assert self.assignment.twin
        rng, make = random.Random(self.seed), self.assignment.repair_text
        return Work(make(self.work, rng) if make else self.assignment.twin(self.work, rng, False))

    def _sizes(self, twin: Work) -> dict[str, Any]:
        pairs = zip(self.assignment.sizes(self.work), self.assignment.sizes(twin), strict=True)
        return {
            "sizes": {
                str(real + off): own + off
                for real, own in pairs
                for off in range(-2, 3)
                if real % 1000 and (real + off) % 1000 and real > 10_002
            }
        }

    def _view(self, evidence: Evidence, work: Work, like: View | None = None) -> View:
        return View(evidence, work, self.rubric.tolerances, self.rubric.own_tolerances, like)


def _own_ruling(check: Check, search: Search, earlier: dict[str, Finding]) -> Ruling:
    if verdict := check.verdict(search.main, earlier):
        return Ruling(verdict)
    walked = walk(search, [check])
    return rule(Repaired(walked, walked), [check])[check]


def _outputs(evidence: Evidence) -> dict[int, str]:
    outputs: dict[int, str] = {}
    for each in evidence.observations:
        if isinstance(each.value, String) and each.value.kind == "printed":
            room = min(OUTPUT_PER_CELL, OUTPUT_IN_ALL - sum(map(len, outputs.values())))
            before = outputs.get(each.step.cell, "")
            outputs[each.step.cell] = before + each.value.content[: max(0, room - len(before))]
    return outputs
