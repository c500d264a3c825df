"""Records the values that a notebook computes, as JSON lines. It judges nothing.

Instrumented code calls the methods of `Probe`. Each site has a budget that is renewed at every
top-level statement, so that a million turns of a loop cost no more than a few.
"""

import ast
import builtins
import json
import os
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.machinery import FileFinder, SourceFileLoader
from itertools import chain, islice, repeat
from pathlib import Path
from types import CodeType
from typing import Any

from grader.kernel.fast import cells as fastcells
from grader.kernel.fast import lists as fastlists
from grader.kernel.probe.constants import Constants, changed_names, numbers_in
from grader.kernel.probe.instrument import WATCHED_TURNS, Instrumenter, Place, hot_flag
from grader.kernel.probe.printed import Printed
from grader.kernel.probe.rewrite import PROBE, Portable, probe_call
from grader.kernel.probe.values import Reader, Record
from grader.kernel.spec import RunSpec

SITE_BUDGET = 48
TABLE_COST = 4
WATCHED_CALLS = 32
EVIDENCE_BYTES = 48_000_000
LOOP_BYTES = EVIDENCE_BYTES // 3  # past this, values in loops give way to those outside them


class TrainingCutShort(BaseException):
    """Raised in a statement that has trained a network for longer than the rubric allows."""


def active_probe() -> "Probe":
    return getattr(builtins, PROBE)  # type: ignore[no-any-return]


class Probe:
    cells = fastcells.Cells
    from_list = staticmethod(fastlists.from_list)

    def __init__(self, spec: RunSpec, evidence: int, text: str) -> None:
        self.spec = spec
        self.cell = self.line = 0
        self.stdout = Printed(spec.output, self._keep_printed)
        self.stderr = Printed(spec.output // 10, self._keep_printed)
        self._evidence = evidence
        self._written = 0
        self._cells = iter(spec.cells)
        self._own_modules = {"__main__", "IPython.core.display"}
        self._own_folder = ""
        self._reader = Reader(spec, text, self._own_modules)
        self._constants = Constants()
        self._sites: list[tuple[str, int, Place]] = []
        self._sites_in_cell = 0
        self._announced: set[int] = set()
        self._spent: Counter[int] = Counter()
        self._turns: Counter[tuple[int, str]] = Counter()
        self._value_ids: set[int] = set()
        self._arguments: dict[int, Any] = {}
        self._known_names: set[str] = set()
        self._statement_site = -1
        self._training_since: float | None = None
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(self, "_written", sys.maxsize))

    # Called by the shell

    def begin_cell(self) -> None:
        self.cell, self.line, self._sites_in_cell = next(self._cells, self.cell), 0, 0

    def end_cell(self, namespace: dict[str, Any], hidden: dict[str, Any]) -> None:
        # Names bound out of sight, as by %run or exec.
        for name in [name for name in namespace if name not in self._known_names]:
            self._known_names.add(name)
            if not name.startswith("_") and name not in hidden:
                self.see(self._register(Place(self.line, "bound", name[:80])), namespace[name])
        self._keep_output()

    def instrument(self, tree: ast.Module, top_level: bool = True) -> ast.Module:
        """The tree with the probe's calls in it, or as it is where that would not compile."""
        nested = (
            self.line or not top_level
        )  # a magic's code, or a module: its lines are not the cell's
        fixed_line = self.line if nested else None
        Portable(self.spec.text_kind).visit(tree)

        def register(place: Place) -> int:
            return self._register(replace(place, line=fixed_line) if fixed_line else place)

        instrumenter = Instrumenter(register, self._constants if top_level else Constants())
        body: list[ast.stmt] = []
        targets: set[str | float] = set()
        with suppress(RecursionError, SyntaxError, ValueError):
            for statement in tree.body:
                if not nested and getattr(statement, "module", "") != "__future__":
                    site = register(Place(statement.lineno, "printed"))
                    mark = ast.Assign(
                        [ast.Name("__mark__", ast.Store())], probe_call("begin", site), None
                    )
                    body.append(ast.copy_location(mark, statement))
                targets.update(instrumenter.constants.targets(statement))
                body += instrumenter.statement(statement)
            self._known_names.update(changed_names(tree))
            self._write(
                {
                    "kind": "literals",
                    "numbers": list({*numbers_in(tree)})[:5000],
                    "targets": list(targets)[:5000],
                }
            )
            watched = ast.fix_missing_locations(ast.Module(body, []))
            compile(watched, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            return watched
        return ast.fix_missing_locations(tree)

    def watch_modules_in(self, folder: Path) -> None:
        """Instrument the helper modules that came with the notebook, as they are imported."""
        probe = self
        self._own_folder = str(folder)

        class Loader(SourceFileLoader):
            def get_code(self, fullname: str) -> CodeType:
                probe._own_modules.add(fullname)
                tree = probe.instrument(
                    ast.parse(self.get_data(self.path), self.path), top_level=False
                )
                return compile(tree, self.path, "exec", dont_inherit=True)

        def finder(entry: str) -> FileFinder:
            if not Path(entry).resolve().is_relative_to(folder):
                raise ImportError
            return FileFinder(entry, (Loader, [".py"]))

        sys.path_hooks.insert(0, finder)
        sys.path.append(str(folder))

    def report_error(self, error: BaseException | None) -> None:
        frames = [
            {
                "file": Path(frame.filename).name[:200],
                "line": frame.lineno or 0,
                "function": frame.name[:200],
            }
            for frame in traceback.extract_tb(error.__traceback__ if error else None)
            if frame.filename.startswith(("<cell ", self._own_folder))
        ]
        message = ""
        with suppress(Exception):
            message = error.msg if isinstance(error, SyntaxError) else str(error)
        if isinstance(error, SyntaxError) and not frames:
            frames = [
                {"file": f"<cell {self.cell}>", "line": error.lineno or 1, "function": "<module>"}
            ]
        message = message.replace(os.path.dirname(self._own_folder), "~")
        self._write(
            {
                "kind": "error",
                "type": type(error).__name__[:200],
                "message": message[:1000],
                "frames": frames[-8:],
                "cell": self.cell,
            },
            always=True,
        )

    # Called by the libraries

    def see_picture(self, data: Any) -> None:
        site = self._statement_site
        if site >= 0 and self._spent[site] < SITE_BUDGET:
            with suppress(Exception):
                for record in self._reader.pictures(data):
                    self._keep(site, "picture", record)

    def note_training(self) -> None:
        if self.spec.training_seconds is not None:
            self._training_since = self._training_since or time.process_time()
            if time.process_time() - self._training_since > self.spec.training_seconds:
                raise TrainingCutShort

    # Called by instrumented code

    def begin(self, site: int) -> None:
        """A top-level statement starts."""
        self._keep_output()
        self.stdout.site = self.stderr.site = site
        for spent in self._spent:
            if vars(builtins).get(hot_flag(spent)):
                setattr(builtins, hot_flag(spent), False)
        self._spent.clear()
        self._arguments.clear()
        self._statement_site, self._training_since = site, None
        self.line = self._sites[site][2].line
        self._write({"kind": "at", "cell": self.cell, "line": self.line}, always=True)

    def enter(self, site: int) -> None:
        self._spent[site] += 1
        if self._spent[site] >= WATCHED_CALLS:
            setattr(builtins, hot_flag(site), True)

    def see(self, site: int, value: Any) -> Any:
        place = self._sites[site][2]
        if place.role == "printed":
            self.stdout.site = self.stderr.site = site
        if self._spent[site] < SITE_BUDGET and not (place.in_loop and self._written > LOOP_BYTES):
            self._spent[site] += 1
            try:
                for path, record in self._reader.read(value, numbers=place.role != "inner"):
                    self._keep(site, path, record)
                if place.role == "drawn":
                    for record in self._reader.pictures(value):
                        self._keep(site, "picture", record)
            except Exception:  # a value that cannot be read is no fault of the notebook's
                pass
        return value

    def after(self, site: int, result: Any, name: str) -> Any:
        """Look at a name that the call which gave `result` may have filled."""
        self.see(site, _look_up(name))
        return result

    def given(self, site: int, argument: Any) -> Any:
        if self._spent[site] < SITE_BUDGET:
            self._arguments[site] = argument
        return argument

    def got(self, site: int, result: Any) -> Any:
        if site in self._arguments:
            self._spent[site] += 1
            with suppress(Exception):
                if record := self._reader.coding(self._arguments.pop(site), result):
                    self._keep(site, "", record)
        return result

    def any_tensor(self, *names: str) -> bool:
        return any(fastcells.is_tensor(_look_up(name)) for name in names)

    def all_inert(self, *names: str) -> bool:
        return all(fastcells.is_inert(_look_up(name)) for name in names)

    @staticmethod
    def iterate(iterable: Iterable[Any]) -> Iterator[Any]:
        """An iterator that is safe to ask again once it has ended, which `zip` is not."""
        return iter(iterable) if type(iterable) in (range, list, tuple, str) else chain(iterable)

    @staticmethod
    def first_turns(rest: Iterable[Any]) -> Iterator[Any]:
        return islice(rest, WATCHED_TURNS)

    @staticmethod
    def forever() -> Iterator[None]:
        return repeat(None)

    # Writing

    def _register(self, place: Place) -> int:
        self._sites_in_cell += 1
        self._sites.append((f"{self.cell}.{self._sites_in_cell}", self.cell, place))
        if place.role == "inner":
            setattr(builtins, hot_flag(len(self._sites) - 1), False)
        return len(self._sites) - 1

    def _keep_output(self) -> None:
        self.stdout.hand_over()
        self.stderr.hand_over()

    def _keep_printed(self, site: int, text: str) -> None:
        if site >= 0:
            self._keep(site, "output", {"kind": "printed", "content": text})

    def _keep(self, site: int, path: str, value: Record) -> None:
        site_id, cell, place = self._sites[site]
        if site not in self._announced:
            self._announced.add(site)
            self._write({"kind": "site", "id": site_id, "cell": cell, **vars(place)})
        turn = self._turns[site, path + value["kind"]]
        self._turns[site, path + value["kind"]] += 1
        seen = {"kind": "seen", "site": site_id, "turn": turn, "path": path[:200]}
        if value["kind"] == "number":
            self._write({**seen, "number": value["value"]})
            return
        self._spent[site] += TABLE_COST * (value["kind"] == "table")
        value_id = hash(
            tuple(each if isinstance(each, str) else repr(each) for each in value.values())
        )
        if value_id not in self._value_ids:
            self._value_ids.add(value_id)
            self._write({**value, "id": value_id})
        self._write({**seen, "value": value_id})

    def _write(self, record: Record, always: bool = False) -> None:
        """Unbuffered, so that what came before a crash is not lost with it."""
        if self._written < EVIDENCE_BYTES + always * 1_000_000:
            line = json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"
            with suppress(OSError):
                self._written += os.write(self._evidence, line)


def _look_up(dotted: str) -> Any:
    """The value of `name` or `name.attribute` in the student's code that called the probe."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    name, _, attribute = dotted.partition(".")
    value = frame.f_locals.get(name, frame.f_globals.get(name, frame.f_builtins.get(name)))
    return getattr(value, "__dict__", {}).get(attribute) if attribute else value
