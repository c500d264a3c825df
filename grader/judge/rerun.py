"""Asks for runs on the short repair text, and reads what they leave."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from grader.checks import View, Work
from grader.judge.repair import as_run
from grader.judge.trials import Trial, as_json
from grader.records.evidence import Evidence, Symbols
from grader.records.findings import Request
from grader.records.stream import read_trials
from grader.records.trace import Trace

T = TypeVar("T")
Asking: TypeAlias = Generator[Request, Trace, T]  # it yields each run that it needs
Trunk = list[list[str]]  # in each list, code that runs on, then the programs that branch off there


@dataclass(frozen=True)
class Reruns:
    main: View
    work: Work
    sizes: dict[str, Any]

    def with_patches(
        self, trials: list[Trial], cells: tuple[str, ...]
    ) -> Asking[list[tuple[Trial, View]]]:
        runs = yield from self._run(as_json(trials, self.work, cells))
        ran = [
            as_run(trials[number], container, evidence)
            for (number, container), evidence in runs.items()
            if 0 <= number < len(trials)
        ]
        return [(trial, self._view(evidence, like=self.main)) for trial, evidence in ran]

    def of_cells(self, cells: tuple[str, ...]) -> Asking[View | None]:
        runs = yield from self._run(as_json([()], self.work, cells))
        return self._view(runs[0, 0]) if (0, 0) in runs else None

    def of_branches(self, trunk: Trunk) -> Asking[dict[str, View]]:
        """By its code, each program that ran to its end."""
        codes = [code for each in trunk for code in each]
        numbers = iter(range(1, len(codes) + 1))
        numbered = [[next(numbers) for _ in each] for each in trunk]
        runs = yield from self._run({**as_json([], self.work, tuple(codes)), "trunk": numbered})
        # A table can be read only with the order of tokens that was chosen further up.
        tokens = [
            seen
            for shared, *_ in numbered
            if (shared, 0) in runs
            for seen in runs[shared, 0].observations
            if isinstance(seen.value, Symbols)
        ]

        def view(number: int, evidence: Evidence) -> View:
            sources = tuple(each for each in evidence.sources if each.cell == number)
            observations = (*tokens, *evidence.observations)
            return self._view(replace(evidence, observations=observations, sources=sources))

        return {
            codes[number - 1]: view(number, runs[number, 0])
            for _, *branches in numbered
            for number in branches
            if (number, 0) in runs
        }

    def _run(self, plan: dict[str, Any]) -> Asking[dict[tuple[int, int], Evidence]]:
        trace = yield Request("repair", self.work.text, {**self.sizes, "repairs": plan})
        return read_trials(trace, self.work.text)

    def _view(self, evidence: Evidence, like: View | None = None) -> View:
        return View(evidence, self.work, self.main.tolerances, self.main.overrides, like)
