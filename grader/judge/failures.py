"""Says of each statement that failed what it follows from, and which usual slip it may be."""

import ast
import builtins
import re
from difflib import get_close_matches

from grader.judge.search import Search
from grader.lineage.graph import Lineage
from grader.records.evidence import Evidence, Step
from grader.records.findings import Failure
from grader.records.trace import Incident

# By what Python says.
HINTS = {
    "string_index": r"indices must be .*not str|(dimensions|data type) 'str'|only integers, slices",
    "float_index": r"slice indices must|'float' object cannot be|indices must be .*not float",
    "input": r"^StdinNotImplementedError",
    "import": r"^ModuleNotFoundError",
}


def explain_failures(
    search: Search, incidents: tuple[Incident, ...], repaired: Evidence | None
) -> list[Failure]:
    """A stop of training is ours, and so is all that follows from it: neither is listed."""
    lineage, failures = search.main.lineage, []
    failed_last = sorted(lineage.evidence.steps, key=lambda each: each.error is not None)
    steps = {(each.cell, each.line if each.unit else None): each for each in failed_last}
    mended = {each.id for each in repaired.steps if not each.error} if repaired else set()
    for incident in incidents:
        step = steps.get((incident.cell, incident.line))
        root = lineage.root_of(step) if step and not incident.breach else step
        if incident.breach == "training" or (root and root.is_stopped):
            continue
        hint, facts = _hint(step, lineage) if step else (None, {})
        origin = (root.cell, root.line) if root and root is not step else None
        after_mistake = bool(step and step.id in mended)
        failures.append(
            Failure(
                incident=incident, root=origin, after_mistake=after_mistake, hint=hint, facts=facts
            )
        )
    return failures


def _hint(step: Step, lineage: Lineage) -> tuple[str | None, dict[str, str]]:
    if not step.error:
        return None, {}
    said = f"{step.error.type}: {step.error.message}"
    own = lineage.in_step(step)
    start = own[0].order if own else 0
    bound = {
        node.name: node
        for node in reversed(lineage.nodes)
        if node.name and isinstance(node.tree, ast.Name)
    }
    if missing := re.match(r"NameError: name '(\w+)'", said):
        name = missing[1]
        definitions = {getattr(each.tree, "name", ""): each.cell for each in lineage.definitions}
        if (
            cell := bound[name].step.cell if name in bound else definitions.get(name, 0)
        ) > step.cell:
            return "out_of_order", {"name": name, "cell": str(cell)}
        known = {*bound, *definitions, *dir(builtins)} - {name}
        for nearest in get_close_matches(name, sorted(known), n=1, cutoff=0.75):
            return "near_miss", {"name": name, "nearest": nearest}
        return "undefined", {"name": name}
    if "is not callable" in said:
        called = {name for node in own for name in node.operations}
        for name in sorted(called.intersection(bound, dir(builtins))):
            if bound[name].order < start:
                return "shadowed", {
                    "name": name,
                    "cell": str(bound[name].statement.cell),
                    "line": str(bound[name].statement.line),
                }
    return next((name for name, pattern in HINTS.items() if re.search(pattern, said)), None), {}
