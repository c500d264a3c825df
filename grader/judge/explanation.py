"""The evidence in the light of the mistakes that have been charged so far."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from grader.checks import Check, Mistake
from grader.judge.search import Mistakes, Search
from grader.lineage.graph import Lineage
from grader.lineage.nodes import Node, ancestors
from grader.records.evidence import Coding, Grid, Observation, Sequence, Step

MAX_COMBINED = 4


@dataclass(frozen=True, eq=False)
class Explanation:
    search: Search
    charged: tuple[tuple[Mistake, Check], ...] = ()

    @property
    def lineage(self) -> Lineage:
        return self.search.main.lineage

    def charging(self, check: Check, mistakes: Mistakes) -> "Explanation":
        relied_on = [Mistake(None, swaps) for swaps in check.relied_on]
        fresh = [(each, check) for each in (*mistakes, *relied_on)]
        return Explanation(self.search, (*self.charged, *fresh))

    def versions(self, check: Check) -> list[Mistakes]:
        """A student may or may not make each earlier mistake again. The fewest come first."""
        used = self.inputs(check)
        made = [mistake for mistake, _ in self.charged if used & set(mistake.swaps)][:MAX_COMBINED]
        return [chosen for size in range(len(made) + 1) for chosen in combinations(made, size)]

    def inputs(self, check: Check) -> set[Hashable]:
        search, named = self.search, tuple(each for each, _ in self.charged if not each.source)

        def collect() -> set[Hashable]:
            works = (search.main.work, search.work(check, named) or search.main.work)
            return {key for work in works for key in work.depends_on(check.step, *check.args)}

        return search.main.keep((Explanation, check, named), collect)

    def followers(self, check: Check) -> list[Check]:
        checks = self.search.assignment.checks
        return [each for each in checks if each.key != check.key and check.key in self.inputs(each)]

    def seen(self, check: Check) -> list[Observation]:
        """Every observation of its value, right or carried."""
        versions = self.versions(check)
        return [each for mistakes in versions for each, _ in self.search.matches(check, mistakes)]

    @cached_property
    def _claims(self) -> dict[Hashable, set[Check]]:
        claims = defaultdict(set)
        for check in self.search.everything:
            for each in self.seen(check) if not check.shows_a_table else ():
                claims[each.identity].add(check)
        return claims

    def claimants(self, observation: Observation) -> set[Check]:
        """The checks and bystanders whose value this is."""
        return self._claims.get(observation.identity, set())

    @cached_property
    def landmarks(self) -> dict[Node, frozenset[Check]]:
        """The nodes at which a value was recognised beyond doubt."""
        search, marks = self.search, defaultdict(set)
        for check in filter(lambda each: each.sort, search.everything):
            for mistakes in self.versions(check):
                for each, expected in search.matches(check, mistakes):
                    nodes = self.lineage.nodes_of(each)
                    is_placed = not each.from_output and (len(nodes) == 1 or not each.shown)
                    if is_placed and self._is_sure(check, each, expected):
                        for node in nodes:
                            marks[node].add(check)
        return {node: frozenset(checks) for node, checks in marks.items()}

    @cached_property
    def first_landmarks(self) -> dict[Node, frozenset[Check]]:
        """Where each value was first made, and not passed on or made again."""
        latest_first = sorted(self.landmarks, key=lambda node: -node.order)
        firsts = {check: node for node in latest_first for check in self.landmarks[node]}
        return {node: self.landmarks[node] for node in firsts.values()}

    def _is_sure(self, check: Check, seen: Observation, expected: object) -> bool:
        if check.sort == "number":
            return check.is_distinctive(expected) and self.search.is_original(check, seen)
        turns = {each.identity for each in self.search.main.at_place_of(seen)}
        if check.sort == "table" and seen.site.in_loop and len(turns) > 1:
            return False  # one node stands for every turn of a sweep
        # A table's keys and a text's ids show the tokens, but hold more.
        holds_more = (
            isinstance(seen.value, Sequence | Coding) or (seen.step, seen.site.name) in self._tables
        )
        return check.sort != "tokens" or not (
            holds_more or self._from_tables.issuperset(self.lineage.nodes_of(seen))
        )

    @cached_property
    def _from_tables(self) -> set[Node]:
        grids = [places for grid, places in self.search.main.seen(Grid) if len(grid.shape) == 2]
        return self.lineage.after(
            node for places in grids for node in self.lineage.nodes_of(places[0])
        )

    @cached_property
    def _tables(self) -> set[tuple[Step, str]]:
        return {
            (each.step, each.site.name)
            for grid, places in self.search.main.seen(Grid)
            for each in places
            if len(grid.shape) == 2 and each.name and not each.path.startswith(".")
        }

    @cached_property
    def cleared(self) -> set[Node]:
        """What went into a recognised value, and so holds no further mistake."""
        search, faulty = self.search, set[Node]()
        for mistake, check in self.charged:
            for mistakes in filter(lambda each: mistake in each, self.versions(check)):
                faulty.update(
                    *(self.lineage.nodes_of(each) for each, _ in search.matches(check, mistakes))
                )
        right, carried = set[Node](), set[Node]()
        for check in search.everything:
            if check.sort != "number" or search.follows_text(check):
                made = self._makings(check) - faulty
                carried |= made
                right.update(
                    *(
                        made.intersection(self.lineage.nodes_of(each))
                        for each, _ in search.matches(check)
                    )
                )
        # A carried result agrees with the wrong value, so it cannot clear what went into that.
        return (ancestors(carried, faulty) - ancestors(faulty) | ancestors(right, faulty)) - faulty

    def _makings(self, check: Check) -> set[Node]:
        """Not its copies or a column of it, which may come out of something partly wrong."""
        nodes = {node for node, checks in self.landmarks.items() if check in checks}
        if check.sort == "table":
            return nodes
        first = nodes - self.lineage.after(nodes) or nodes
        return {node for node in first if node.name or check.sort == "number"}

    def own(self, nodes: Iterable[Node]) -> set[Node]:
        """The work that went into these nodes and into nothing that is right."""
        start = set(nodes)
        marks = self.landmarks.keys() - start
        return (ancestors(start, marks) - marks - self.cleared) | start

    def since_landmarks(
        self, nodes: Collection[Node], marks: Mapping[Node, frozenset[Check]] | None = None
    ) -> tuple[set[Node], set[Node]]:
        """These nodes and all back to the last other values that were recognised; and those."""
        marks = marks or self.landmarks
        same = {each for node in nodes for each in marks.get(node, ()) if each.sort == "number"}
        stops = {node for node, checks in marks.items() if same.isdisjoint(checks)}.difference(
            nodes
        )
        found = ancestors(nodes, stops)
        return found, found & stops
