"""What instrumented code calls, to have its values recorded.

Each site has a budget that is renewed at every top-level statement, so that a million turns of a
loop cost no more than a few.
"""

import ast
import builtins
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib.machinery import FileFinder, SourceFileLoader
from itertools import chain, islice, repeat
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from grader.kernel.fast import cells as fastcells
from grader.kernel.fast import lists as fastlists
from grader.kernel.probe import forecast
from grader.kernel.probe.instrument import WATCHED_TURNS, Instrumenter, Place, hot_flag, locate
from grader.kernel.probe.printed import Printed
from grader.kernel.probe.repair import Repairs
from grader.kernel.probe.rewrite import PROBE, make_portable, probe_call
from grader.kernel.probe.syntax import changed_names, numbered
from grader.kernel.probe.training import Training
from grader.kernel.probe.values import Reader, Record
from grader.kernel.probe.writer import EVIDENCE_BYTES, Writer
from grader.kernel.spec import RunSpec

SITE_BUDGET = 48
TABLE_COST = 4
WATCHED_CALLS = 32
LOOP_BYTES = EVIDENCE_BYTES // 3  # past this, values in loops give way to those outside them


class _Site(NamedTuple):
    id: str
    unit: str  # a cell, a module, or the code that a magic was given
    cell: int
    place: Place


def active_probe() -> "Probe":
    return getattr(builtins, PROBE)  # type: ignore[no-any-return]


class Probe:
    cells = fastcells.Cells
    from_list = staticmethod(fastlists.from_list)

    def __init__(self, spec: RunSpec, evidence: int, text: str) -> None:
        self.spec = spec
        self.cell = self.line = 0
        self.step = ""  # the top-level statement that is running
        self.statement_site = -1
        self.watches_loops = True
        self.stdout = Printed(spec.output, self._keep_printed)
        self.stderr = Printed(spec.output // 10, self._keep_printed)
        self.repairs = Repairs(self, spec.probe["repairs"]) if "repairs" in spec.probe else None
        self.writer = Writer(evidence)
        self._cells = iter(spec.cells)
        self._own_modules = {"__main__", "IPython.core.display"}
        self._reader = Reader(spec, text, self._own_modules)
        self._sites: list[_Site] = []
        self._sites_in_unit: Counter[str] = Counter()
        self._announced: set[int] = set()
        self._spent: Counter[int] = Counter()
        self._turns: Counter[tuple[int, str]] = Counter()
        self._arguments: dict[int, Any] = {}
        self._known_names: set[str] = set()
        self._orders: list[Record] = []
        self._units_in_step = self._turns_ahead = 0
        self.training = Training(self, text)

    # Called by the shell

    def begin_cell(self) -> None:
        self.cell, self.line = next(self._cells, self.cell), 0

    def end_cell(self, namespace: dict[str, Any], hidden: dict[str, Any]) -> None:
        # Names bound out of sight, as by exec.
        for name in [name for name in namespace if name not in self._known_names]:
            self._known_names.add(name)
            if not name.startswith("_") and name not in hidden and not self.repairs:
                place = Place(-1, self.line, "bound", name[:80])
                self.see(self._register(f"{self.cell}+", place), namespace[name])
        self._end_statement()

    def instrument(self, tree: ast.Module, module: str = "") -> ast.Module:
        """The tree with the probe's calls in it, one node for each top-level statement."""
        if self.repairs and not self._sites:  # the cell that starts the repairs
            return tree
        return ast.Module([node for _, nodes in self.watch(tree, module) for node in nodes], [])

    def watch(self, tree: ast.Module, module: str = "") -> list[tuple[ast.stmt, list[ast.stmt]]]:
        """Each statement, with what to give to `compiled` for it."""
        within = self.step if self.line or module else ""  # its lines are not the cell's
        self._units_in_step += bool(within and not module)
        unit = module or (f"{within}/{self._units_in_step}" if within else str(self.cell))
        self._sites_in_unit[unit] = 0
        nodes = numbered(tree)
        for number, node in enumerate(nodes):
            node.number = number  # type: ignore[union-attr]
        if self.spec.text_kind != "twin" or self.repairs:  # a twin has the main run's lineage
            self._describe(tree, nodes, unit, within, bool(module))
        make_portable(nodes, self.spec.text_kind, self.spec.probe.get("sizes", {}))
        self._known_names.update(changed_names(tree))
        statements = [(each, self._watched(each, unit, bool(within))) for each in tree.body]
        locate(ast.Module([node for _, nodes in statements for node in nodes], []), set(nodes))
        return statements

    def compiled(self, tree: Any, compiler: Callable[[Any], CodeType]) -> CodeType:
        """Of instrumented statements. Where ours do not compile, the student's run unwatched."""
        try:
            return compiler(tree)
        except (RecursionError, SyntaxError, ValueError):
            if not isinstance(getattr(tree, "body", None), list):
                raise
        tree.body = [getattr(node, "written", node) for node in tree.body]
        code = compiler(tree)  # if this raises too, the fault is the notebook's
        self.writer.note_loss()
        return code

    def _describe(
        self, tree: ast.Module, nodes: list[Any], unit: str, within: str, is_module: bool
    ) -> None:
        """Hand over the code, from which the judge works out lineage."""
        with suppress(ValueError, RecursionError):
            lines = [self.line if within else node.lineno for node in nodes]
            source = {"unit": unit, "cell": self.cell, "within": within, "is_module": is_module}
            self.writer.write(
                {"kind": "source", **source, "code": ast.unparse(tree), "lines": lines}
            )

    def _watched(self, statement: ast.stmt, unit: str, nested: bool) -> list[ast.stmt]:
        def register(place: Place) -> int:
            return self._register(unit, place._replace(line=self.line) if nested else place)

        if getattr(statement, "module", "") == "__future__":
            return [statement]
        site = register(Place(getattr(statement, "number", -1), statement.lineno, "printed"))
        mark = ast.Assign([ast.Name("__mark__", ast.Store())], probe_call("begin", site), None)
        vars(mark)["begins"] = site  # so that the shell need not compile it
        try:
            hooked = self.repairs.hook(statement, unit) if self.repairs else [statement]
            nodes = Instrumenter(register).block(hooked)
        except (RecursionError, SyntaxError, ValueError):
            self.writer.note_loss()
            nodes = [statement]
        # Several are made one, so that they fail together.
        watched = ast.If(ast.Constant(True), nodes, []) if len(nodes) > 1 else nodes[0]
        if watched is not statement:
            vars(watched)["written"] = statement
        return [ast.copy_location(each, statement) for each in [mark] * (not nested) + [watched]]

    def watch_modules_in(self, folder: Path) -> None:
        """Instrument the helper modules that came with the notebook, as they are imported."""
        probe = self

        class Loader(SourceFileLoader):
            def get_code(self, fullname: str) -> CodeType:
                probe._own_modules.add(fullname)
                tree = probe.instrument(ast.parse(self.get_data(self.path), self.path), fullname)
                return probe.compiled(
                    tree, partial(compile, filename=self.path, mode="exec", dont_inherit=True)
                )

        def finder(entry: str) -> FileFinder:
            if not Path(entry).resolve().is_relative_to(folder):
                raise ImportError
            return FileFinder(entry, (Loader, [".py"]))

        sys.path_hooks.insert(0, finder)
        sys.path.append(str(folder))

    # Called by the libraries

    def see_picture(self, data: Any) -> None:
        site = self.statement_site
        if site >= 0 and self._spent[site] < SITE_BUDGET:
            with suppress(Exception):
                for record in self._reader.pictures(data):
                    self.keep(site, "", record)

    # Called by the repairs

    def begin_trial(self, number: int, container: int) -> None:
        self._end_statement()
        self._orders.clear()
        self.stdout.allowance = self.spec.output // 10
        self.writer.write({"kind": "trial", "number": number, "container": container})

    def end_trial(self) -> None:
        self._end_statement()
        self.writer.write({"kind": "done"})

    def see_patch(self, unit: str, place: Place, value: Any) -> Any:
        site = _Site(f"{unit}:{place.node}:{place.role}:{place.name}", unit, self.cell, place)
        self._sites.append(site)
        return self.see(len(self._sites) - 1, value)

    def order_of(self, labels: list[str]) -> list[str]:
        """The notebook's own order of these tokens, if it has shown one."""
        plain = {label for label in labels if len(label) == 1}
        latest = self._orders[::-1]
        for record in sorted(latest, key=lambda each: each["direction"] != "to_id"):
            tokens, ids = record["tokens"], record["ids"]
            if plain <= set(tokens) and sorted(ids) == list(range(len(labels))):
                return [token for _, token in sorted(zip(ids, tokens, strict=True))]
        return labels

    # Called by instrumented code

    def begin(self, site: int) -> None:
        """A top-level statement starts."""
        self._end_statement()
        self.stdout.site = self.stderr.site = site
        for spent in self._spent:
            if vars(builtins).get(hot_flag(spent)):
                setattr(builtins, hot_flag(spent), False)
        for counts in (self._spent, self._turns, self._arguments):
            counts.clear()
        _, unit, _, place = self._sites[site]
        self.statement_site, self._units_in_step = site, 0
        self.line, self.step = place.line, f"{unit}:{place.node}"
        at = {"kind": "at", "cell": self.cell, "line": self.line, "unit": unit, "node": place.node}
        self.writer.write(at, always=True)

    def enter(self, site: int) -> None:
        self._spent[site] += 1
        if self._spent[site] >= WATCHED_CALLS:
            setattr(builtins, hot_flag(site), True)

    def see(self, site: int, value: Any) -> Any:
        place = self._sites[site].place
        if place.role == "printed":
            self.stdout.site = self.stderr.site = site
        if self._spent[site] < SITE_BUDGET and not (
            place.in_loop and (self.writer.written > LOOP_BYTES or not self.watches_loops)
        ):
            self._spent[site] += 1
            try:
                self.training.see(value)
                found = list(self._reader.read(value, numbers=place.role != "inner"))
                if place.role == "drawn":
                    found += [("", record) for record in self._reader.pictures(value)]
                # A tally with too few entries to be a table is read as so many numbers.
                is_tally = isinstance(value, Counter | defaultdict) and all(
                    path for path, _ in found
                )
                if (
                    (is_tally or not found)
                    and not place.in_loop
                    and place.role in ("bound", "returned")
                ):
                    found += [("", record) for record in [self._reader.outline(value)] if record]
                for path, record in found:
                    self.keep(site, path, record)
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
                    self.keep(site, "", record)
        return result

    def any_tensor(self, *names: str) -> bool:
        return any(fastcells.is_tensor(_look_up(name)) for name in names)

    def all_inert(self, *names: str) -> bool:
        return all(fastcells.is_inert(_look_up(name)) for name in names)

    def iterate(self, iterable: Iterable[Any]) -> Iterator[Any]:
        """An iterator that is safe to ask again once it has ended, which `zip` is not."""
        self._turns_ahead = forecast.turns_in(iterable)
        return iter(iterable) if type(iterable) in (range, list, tuple, str) else chain(iterable)

    def first_turns(self, rest: Iterable[Any], may_leave: bool) -> Iterator[Any]:
        """Of what `iterate` has just been given."""
        turns, limit = islice(rest, WATCHED_TURNS), self.spec.forecast_seconds
        return forecast.timed(turns, self._turns_ahead, limit) if limit and not may_leave else turns

    @staticmethod
    def forever() -> Iterator[None]:
        return repeat(None)

    # Writing

    def keep(self, site: int, path: str, value: Record) -> None:
        site_id, unit, cell, place = self._sites[site]
        if site not in self._announced:
            self._announced.add(site)
            self.writer.write(
                {"kind": "site", "id": site_id, "unit": unit, "cell": cell, **place._asdict()}
            )
        turn = self._turns[site, path + value["kind"]]
        self._turns[site, path + value["kind"]] += 1
        seen = {"kind": "seen", "site": site_id, "turn": turn, "path": path[:200]}
        if value["kind"] == "number":
            self.writer.write({**seen, "number": value["value"]})
            return
        self._spent[site] += TABLE_COST * (value["kind"] == "table")
        if value["kind"] == "symbols" and value["ids"]:
            self._orders.append(value)
        self.writer.write({**seen, "value": self.writer.intern(value)})

    def _register(self, unit: str, place: Place) -> int:
        self._sites_in_unit[unit] += 1
        self._sites.append(_Site(f"{unit}.{self._sites_in_unit[unit]}", unit, self.cell, place))
        if place.role == "inner":
            setattr(builtins, hot_flag(len(self._sites) - 1), False)
        return len(self._sites) - 1

    def _end_statement(self) -> None:
        self.training.end_statement()
        self.stdout.hand_over()
        self.stderr.hand_over()

    def _keep_printed(self, site: int, text: str) -> None:
        if site >= 0:
            self.keep(site, "", {"kind": "printed", "content": text})


def _look_up(dotted: str) -> Any:
    """The value of `name` or `name.attribute` in the student's code that called the probe."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    name, _, attribute = dotted.partition(".")
    value = frame.f_locals.get(name, frame.f_globals.get(name, frame.f_builtins.get(name)))
    return getattr(value, "__dict__", {}).get(attribute) if attribute else value
