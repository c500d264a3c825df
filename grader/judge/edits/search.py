"""Looks for one small edit that gives a lost result, as a teaching assistant would try a few."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from grader.checks import Check, View
from grader.judge.blame import Blame
from grader.judge.edits.editor import Edit, Editor
from grader.judge.edits.program import Program
from grader.judge.fix import misspelt_binding
from grader.judge.rerun import Asking, Reruns, Trunk
from grader.judge.search import Search
from grader.judge.walk import Walked
from grader.lineage.nodes import Node, Statement, ancestors

BATCHES = (0, 48, None)
MAX_SUSPECTS = 40
PLAIN_SLIP = 1  # the cost up to which an edit may show that the attempt was at another task


@dataclass(frozen=True)
class EditSearch:
    check: Check
    real: Walked
    blame: Blame
    program: Program
    reruns: Reruns

    def batches(self, count: int) -> list[list[Edit]]:
        """The likeliest edits, with the few that usually suffice in a batch of their own."""
        edits = self._edits()[:count]
        return [batch for start, stop in pairwise(BATCHES) if (batch := edits[start:stop])]

    @cached_property
    def suspects(self) -> dict[Statement, float]:
        """The statements that may be at fault, each with how unlikely that is."""
        state, nodes = self.blame.explanation, self.blame.nodes
        near, edge = state.since_landmarks(self.blame.attempt.nodes)
        # A statement may be at fault for what it leaves undone, and is then no ancestor.
        cells = {node.step.cell for node in nodes}
        beside = state.lineage.nodes[: self._last_node.order + 1]
        beside = [node for node in beside if node.step.cell in cells]
        # Or for giving the right value of something else.
        inputs, firsts = state.since_landmarks(self.blame.attempt.nodes, state.first_landmarks)
        makers = {node.step for node in firsts}
        inputs |= {node for node in ancestors(firsts) if node.step in makers}
        costs = {node.statement: 2.0 for node in (*beside, *inputs)}
        costs |= {node.statement: 1.25 for node in {*beside} - state.cleared | near - edge}
        costs |= {node.statement: 0.5 for node in (*nodes, *self._namesakes)}
        callers = self.blame.attempt.nodes[-1].callers
        binding = misspelt_binding(sorted(nodes, key=lambda node: node.order), state.lineage)
        likeliest = (*self.blame.suspects, *callers, self.blame.lacks_return)
        costs |= dict.fromkeys(filter(None, likeliest), 0.0)
        costs |= {binding.statement: -1.0} if binding else {}
        costs |= {
            each.function: cost + 0.5
            for each, cost in costs.items()
            if each.function and each.function not in costs
        }
        # A file that is open can be read only once.
        reading = {node.statement for node in state.lineage.nodes if "read" in node.operations}
        open_to_edits = [
            each
            for each, cost in costs.items()
            if self._start(each) is not None and (each not in reading or not cost)
        ]
        open_to_edits.sort(key=lambda each: (costs[each], -each.cell, -each.line, each.number))
        return {each: costs[each] for each in open_to_edits[:MAX_SUSPECTS]}

    @cached_property
    def _namesakes(self) -> list[Node]:
        """If the attempt came out as a value that was made before, either may be the wrong one."""
        state, attempt = self.blame.explanation, self.blame.attempt
        marks = {state.landmarks.get(node) for node in attempt.nodes}
        steps = {node.step for node, checks in state.first_landmarks.items() if checks in marks}
        return [node for step in steps for node in state.lineage.in_step(step) if not node.callers]

    def _edits(self) -> list[Edit]:
        edits = {
            (statement, edit.lines): replace(edit, cost=edit.cost + cost)
            for statement, cost in self.suspects.items()
            for edit in self._editor(statement).edits()
            if edit.kind != "sign" or self.blame.attempt.is_number or self.blame.failure
        }
        return sorted(
            edits.values(),
            key=lambda each: (each.cost, -each.statement.cell, -each.statement.line, each.lines),
        )

    def _editor(self, statement: Statement) -> Editor:
        state = self.blame.explanation
        return Editor(
            statement, self.program.lines[statement.unit], state, state.inputs(self.check)
        )

    def _start(self, statement: Statement, edit: Edit | None = None) -> int | None:
        """The first top-level statement that must run again."""
        if any(each.statement.key == statement.key for each in self.program.edits):
            return None
        at = self.program.position(statement)
        joins_loop = edit and edit.kind == "indent" and not statement.tree.col_offset
        return at - 1 if at and joins_loop else at

    @cached_property
    def _last_node(self) -> Node:
        """Of the attempt, and of what its cell goes on to make of it."""
        attempt = self.blame.attempt
        later = self.blame.explanation.lineage.after(attempt.nodes)
        own = [node for node in later if node.step.cell == attempt.step.cell]
        return max((*attempt.nodes, *own), key=lambda node: node.order)

    @cached_property
    def _needed(self) -> set[int]:
        lineage, last = self.blame.explanation.lineage, self._last_node
        nodes = [
            *ancestors([*self.blame.attempt.nodes, last, *lineage.after(self._namesakes)]),
            *(node for node in lineage.nodes[: last.order] if node.statement in self.suspects),
        ]
        return self.program.positions({node.step.id for node in nodes}, last.step)

    def promising(self, edits: list[Edit]) -> Asking[list[Edit]]:
        """Those that give something lost, the best first. Each runs only as far as the attempt."""
        starts = {each: self._start(each.statement, each) or 0 for each in edits}
        codes = {each: self.program.edited(each).code(self._run_for(each)) for each in edits}
        in_order, trunk, done = sorted(edits, key=starts.__getitem__), Trunk(), 0
        for start, group in groupby(in_order, starts.__getitem__):
            trunk.append([self.program.code(range(done, start)), *(codes[each] for each in group)])
            done = start
        trunk[0].insert(1, unedited := self.program.code(self._run_for(in_order[0])))
        views = yield from self.reruns.of_branches(trunk)
        anyway = self._sightings(views.get(unedited), self._lost)

        def given(edit: Edit, goals: list[Check]) -> set[Check]:
            return {goal for goal, _ in self._sightings(views.get(codes[edit]), goals) - anyway}

        own = [each for each in self._lost if self.check.id in (each.id, each.charged_to)]
        hopeful = [each for each in edits if each.cost <= PLAIN_SLIP or given(each, own)]
        gains = {each: given(each, self._lost) for each in hopeful}
        return sorted(
            filter(gains.get, hopeful),
            key=lambda each: (self.check not in gains[each], -len(gains[each])),
        )

    @cached_property
    def _lost(self) -> list[Check]:
        """The check, the other values that are not right, and its inputs that were never seen."""
        state, assignment = self.real.state, self.real.state.search.assignment
        others = [each for each in assignment.checks if each.sort and not self.real.earns(each)]
        inputs = [each for each in assignment.bystanders if each.charged_to == self.check.id]
        return [
            self.check,
            *(each for each in others if each.is_distinctive(state.search.expected(each))),
            *(each for each in inputs if not state.seen(each)),
        ]

    def _run_for(self, edit: Edit) -> list[int]:
        start, own = self._start(edit.statement, edit) or 0, self._start(edit.statement) or 0
        return sorted({start, own, *(at for at in self._needed if at > start)})

    def _sightings(self, view: View | None, goals: list[Check]) -> set[tuple[Check, str]]:
        """The names under which a run has these values, right or carried from a named mistake."""
        state = self.real.state
        if not view:
            return set()
        search = Search(state.search.assignment, view)
        return {
            (goal, seen.name)
            for goal in goals
            for mistakes in state.versions(goal)
            if not any(each.source or (each, goal) in state.charged for each in mistakes)
            for seen, _ in search.matches(goal, mistakes)
            if not goal.is_rounded_copy(seen, view)
        }
