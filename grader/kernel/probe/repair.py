"""Runs the notebook again and again, each time with right values put in at a few statements.

This is only ever done on a short twin, and nothing from it is shown to the student.
"""

import ast
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial, wraps
from types import CodeType
from typing import TYPE_CHECKING, Any

from grader.kernel.probe.branches import run_branches
from grader.kernel.probe.containers import UNBOUND, Student, containers
from grader.kernel.probe.instrument import Place, Role
from grader.kernel.probe.rewrite import PROBE
from grader.kernel.probe.syntax import walk

if TYPE_CHECKING:
    from grader.kernel.probe.recorder import Probe

STATEMENT_SECONDS, BRANCH_SECONDS = 3, 0.6
MAX_CONTAINERS = 16
AFTER = f"""
try:
    pass
except Exception:
    if not {PROBE}.repairs.forgives(PLACE):
        raise
"""
SUPPLY = f"""
for __patch__ in {PROBE}.repairs.due(PLACE, "NAME", NAMES):
    TARGET = {PROBE}.repairs.supply(__patch__, lambda: TARGET)
"""


@dataclass(eq=False)
class Patch:
    """`records.repair.Patch`, as it arrives."""

    step: str
    unit: str
    node: int
    turn: int
    name: str
    before: bool
    supply: str
    container: int | None

    @property
    def place(self) -> str:
        return f"{self.unit}:{self.node}:{self.before}"


class Unsuitable(BaseException):
    """This trial cannot succeed."""


class Repairs:
    def __init__(self, probe: "Probe", plan: dict[str, Any]) -> None:
        self.probe, self.cells, self.supplies = probe, plan["cells"], plan["supplies"]
        self.trials = [[Patch(**patch) for patch in trial] for trial in plan["trials"]]
        self.trunk = plan.get("trunk", [])
        self._compiled: dict[int, list[tuple[CodeType, set[str]]]] = {}
        self._trial: list[Patch] = []
        self._patches: list[Patch] = []  # those of it that are still to go in
        self._turns: Counter[tuple[str, str]] = Counter()
        self._failed = self._timed_out = self._raised = self._may_mislead = False
        self._container = self._choices = 0

    def run(self, shell: Any) -> None:
        self.probe.watches_loops = not self.trunk
        run_branches(self.trunk, self.cells, shell.user_ns, partial(self._run_alone, shell))
        clean = dict(shell.user_ns)
        for number, trial in enumerate(self.trials):
            for self._container in range(MAX_CONTAINERS):
                shell.user_ns.clear()
                shell.user_ns.update(clean)
                if pyplot := sys.modules.get("matplotlib.pyplot"):
                    pyplot.close("all")
                self._trial, self._patches, self._choices = trial, list(trial), 1
                self._turns.clear()
                self._timed_out = self._raised = self._may_mislead = False
                self.probe.begin_trial(number, self._container)
                with suppress(Unsuitable):
                    for cell in range(1, len(self.cells) + 1):
                        self._run_cell(shell, cell)
                    self.probe.end_trial()
                    # This container suits. A dict or a sequence may only seem to.
                    if self._timed_out or not (self._raised or self._may_mislead):
                        break
                if self._container + 1 >= self._choices:
                    break

    def _run_alone(self, shell: Any, cell: int) -> bool:
        """As a trial of its own. Says whether it ended in time."""
        self._timed_out = False
        self.probe.begin_trial(cell, 0)
        self._run_cell(shell, cell)
        self.probe.end_trial()
        return not self._timed_out

    def _run_cell(self, shell: Any, cell: int) -> None:
        patched = {each.name for each in self._trial if each.container is None}
        self.probe.cell, self.probe.line = cell, 0
        for code, names in self._statements(shell, cell):
            try:
                with _time_limit(BRANCH_SECONDS if self.trunk else STATEMENT_SECONDS):
                    exec(code, shell.user_ns)
            except Unsuitable:
                raise
            except BaseException as error:
                self._report(error)
                self._raised = True
                self._timed_out |= isinstance(error, KeyboardInterrupt)
                # Of several containers, this one is not what the code was written for.
                misfit = isinstance(error, TypeError | AttributeError | LookupError)
                if misfit and self._choices > 1 and names & patched:
                    raise Unsuitable from None

    def _report(self, error: BaseException) -> None:
        frames = [
            {"file": frame.f_code.co_filename, "line": line or 0, "function": ""}
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename.startswith("<cell ")
        ]
        raised = {"type": type(error).__name__, "message": "", "frames": frames[-8:]}
        with suppress(Exception):
            raised["message"] = str(error)[:1000]
        self.probe.writer.write({"kind": "error", "raised": raised})

    def _statements(self, shell: Any, cell: int) -> list[tuple[CodeType, set[str]]]:
        if cell not in self._compiled:
            self._compiled[cell] = []
            compiler = partial(compile, filename=f"<cell {cell}>", mode="exec")
            with suppress(SyntaxError, ValueError, RecursionError):
                tree = ast.parse(shell.transform_cell(self.cells[cell - 1]))
                for statement, watched in self.probe.watch(tree):
                    names = {getattr(each, "id", "") for each in walk(statement)}
                    with suppress(SyntaxError):  # such as a stray `return`
                        code = self.probe.compiled(ast.Module(watched, []), compiler)
                        self._compiled[cell].append((code, names))
        return self._compiled[cell]

    # Rewriting

    def hook(self, statement: ast.stmt, unit: str) -> list[ast.stmt]:
        """The statement, with a way in for every patch of any trial."""
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(statement, field, None), list):
                setattr(statement, field, [new for each in block for new in self.hook(each, unit)])
        place = f"{unit}:{getattr(statement, 'number', -1)}"
        before, after = (self._supplying(f"{place}:{each}") for each in (True, False))
        if isinstance(statement, ast.FunctionDef) and after:
            wrapper = ast.parse(f"{PROBE}.repairs.wrap('{place}:False')", mode="eval").body
            statement.decorator_list.append(_at(wrapper, statement))
        elif after:
            guard: Any = _at(
                ast.parse(AFTER.replace("PLACE", f"'{place}:False'")).body[0], statement
            )
            guard.body = [statement]
            return (
                [_at(each, statement) for each in before]
                + [guard]
                + [_at(each, statement) for each in after]
            )
        return [*(_at(each, statement) for each in before), statement]

    def _supplying(self, place: str) -> list[ast.stmt]:
        names = sorted(
            {each.name for trial in self.trials for each in trial if each.place == place}
        )
        template = SUPPLY.replace("PLACE", repr(place)).replace('"NAME", NAMES', "{0!r}, {1}")
        return [
            ast.parse(
                template.replace("TARGET", "{2}").format(name, name == names[-1], name or "_")
            ).body[0]
            for name in names
        ]

    # Called by the rewritten code

    def forgives(self, place: str) -> bool:
        self._failed = True
        self._failed = bool(self._waiting(place))
        return self._failed

    def due(self, place: str, name: str, is_last: bool) -> list[Patch]:
        due = [each for each in self._waiting(place) if each.name == name][:1]
        self._patches = [each for each in self._patches if each not in due]
        if is_last:
            self._turns[self.probe.step, place] += 1
            self._failed = False
        return due

    def _waiting(self, place: str) -> list[Patch]:
        turns = (self._turns[self.probe.step, place], *[-1] * self._failed)
        return [
            each
            for each in self._patches
            if (each.step, each.place) == (self.probe.step, place) and each.turn in turns
        ]

    def supply(self, patch: Patch, read: Callable[[], Any]) -> Any:
        old = UNBOUND
        with suppress(Exception):
            old = UNBOUND if patch.before else read()
        supply = self.supplies[patch.supply]
        try:
            order = self.probe.order_of(supply["labels"])
            makers = containers(supply, Student(old, order, "torch" in "".join(self.cells)))
            if patch.container is None:
                self._choices = max(self._choices, len(makers))
            choice = self._container if patch.container is None else patch.container
            value = makers[min(choice, len(makers) - 1)]()
        except Exception:
            raise Unsuitable from None
        is_array = supply["kind"] == "table" and not isinstance(value, dict)
        self._may_mislead |= patch.container is None and not is_array
        role: Role = "supplied" if patch.before else "mended"
        return self.probe.see_patch(patch.unit, Place(patch.node, 0, role, patch.name), value)

    def wrap(self, place: str) -> Callable[[Any], Any]:
        def decorate(function: Any) -> Any:
            @wraps(function)
            def call(*args: Any, **kwargs: Any) -> Any:
                result = UNBOUND
                try:
                    result = function(*args, **kwargs)
                except Exception:
                    if not self.forgives(place):
                        raise
                due = self.due(place, "", is_last=True)
                return self.supply(due[0], lambda: result) if due else result

            return call

        return decorate


def _at(tree: Any, place: ast.stmt) -> Any:
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return tree


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    if sys.platform == "win32":  # the run's own limit holds
        yield
        return
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
