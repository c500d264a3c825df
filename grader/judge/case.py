"""One submission before the judge: a pure function of its runs, which may ask for another run."""

import random
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from grader.checks import Assignment, Check, View, Work
from grader.judge import repair
from grader.judge.failures import explain_failures
from grader.judge.search import Origin, Search
from grader.judge.verdicts import Ruling, Walked, finding, rule
from grader.records.evidence import Evidence, String
from grader.records.findings import Finding, Judgement, Request
from grader.records.stream import read_evidence, read_trials
from grader.records.trace import Trace
from grader.rubric.schema import Rubric

MAX_REPAIR_ROUNDS = 5
OUTPUT_PER_CELL, OUTPUT_IN_ALL = 4000, 100_000


@dataclass(frozen=True)
class Decision:
    judgement: Judgement
    search: Search
    rulings: dict[Check, Ruling]
    patches: repair.Trial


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

    def decide(self, trace: Trace) -> Generator[Request, Trace, Decision]:
        main = self._view(
            read_evidence(trace, self.work.text, self.cells), self.work.for_one_student()
        )
        decided: dict[str, Finding] = {}
        search, own = Search(self.assignment, main), {}
        checks = [each for each in self.assignment.checks if type(each).verdict is Check.verdict]
        real = None
        for full in (False, True):
            if not real or _is_undecided(real):
                if request := self.twin(full):
                    twin = self._view(
                        read_evidence((yield request), request.text), Work(request.text), main
                    )
                    search = Search(
                        self.assignment, main, (*search.twins, twin), search.other or twin
                    )
                real = Walked.over(search, checks)
        assert real
        real, repaired, patches = yield from self._repair(real, checks)
        rulings = rule(real, repaired, patches, checks)
        for check in self.assignment.checks:
            if check not in rulings:
                verdict = check.verdict(main, decided)
                rulings[check] = (
                    Ruling(verdict, "")
                    if verdict
                    else rule(Walked.over(search, [check]), None, (), [check])[check]
                )
            decided[check.id] = own[check] = finding(search, check, rulings[check])
        failures = explain_failures(
            search, trace.incidents, repaired.state.search.main.evidence if repaired else None
        )
        judgement = Judgement(
            findings=tuple(own.values()),
            failures=tuple(failures),
            outputs=_outputs(main),
            is_complete=main.evidence.is_complete,
        )
        return Decision(judgement, search, rulings, patches)

    def _repair(
        self, real: Walked, checks: list[Check]
    ) -> Generator[Request, Trace, tuple[Walked, Walked | None, repair.Trial]]:
        main, latest = real.state.search.main, real
        done: repair.Trial = ()
        tried: set[Any] = set()
        work, unmatched = None, frozenset[str]()
        for _ in range(MAX_REPAIR_ROUNDS if self.assignment.twin else 0):
            lost = {each for each in checks if not (real.earns(each) or latest.earns(each))}
            trials = [
                (*done, *each)
                for each in repair.plan(
                    latest.state, latest.matches, lost & self._required(), done, tried
                )
            ]
            if not trials:
                break
            tried.update(map(repair.key, trials))
            work = work or Work(self._repair_text())
            probe = {**self._sizes(work), "repairs": repair.as_json(trials, work, self.cells)}
            runs = read_trials((yield Request("repair", work.text, probe)), work.text)
            views = {
                at: self._view(repair.as_mended(evidence, trials[at[0]]), work, main)
                for at, evidence in runs.items()
                if 0 <= at[0] < len(trials)
            }
            if not (
                outcomes := repair.outcomes(latest.state, latest.matches, lost, trials, views, main)
            ):
                break
            done = outcomes[0].patches
            latest = Walked.over(
                Search(self.assignment, self._view(outcomes[0].view.evidence, work), other=main),
                checks,
            )
            if overruled := _overruled(real, done):
                unmatched |= overruled
                real = Walked.over(real.state.search, checks, unmatched)
        return real, latest if done else None, done

    def _required(self) -> set[Check]:
        listed = self.rubric.computed_checks
        return {
            each
            for each in self.assignment.checks
            if each.id in listed and not listed[each.id].extra_credit
        }

    def _repair_text(self) -> str:
        assert self.assignment.twin
        rng, make = random.Random(self.seed), self.assignment.repair_text
        return make(self.work, rng) if make else self.assignment.twin(self.work, rng, False)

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


def _is_undecided(walked: Walked) -> bool:
    candidates = [each.candidate for each in walked.matches.values() if not each.mistakes]
    return any(each and each.origin is Origin.UNDECIDED for each in candidates)


def _overruled(real: Walked, patches: repair.Trial) -> frozenset[str]:
    """The checks for which a repair has shown that another value was the student's attempt."""
    lineage, overruled = real.state.search.main.lineage, set()
    for patch in patches:
        match = real.matches.get(patch.check)
        if match and match.mistakes and match.candidate:
            steps = {node.step.id for node in lineage.behind(match.candidate.observation)}
            if match.is_shared or patch.attempt.step.id not in steps:
                overruled.add(patch.check.id)
    return frozenset(overruled)


def _outputs(view: View) -> dict[int, str]:
    outputs: dict[int, str] = {}
    for each in view.evidence.observations:
        if isinstance(each.value, String) and each.value.kind == "printed":
            room = min(OUTPUT_PER_CELL, OUTPUT_IN_ALL - sum(map(len, outputs.values())))
            before = outputs.get(each.step.cell, "")
            outputs[each.step.cell] = before + each.value.content[: max(0, room - len(before))]
    return outputs
