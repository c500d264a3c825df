"""What can be told from the source alone: which expressions are made of literals."""

import ast
import builtins
import re
from collections.abc import Iterator

# Names that bring nothing from the text into an expression.
PURE_NAMES = frozenset(
    ("math", "np", "numpy", "torch", "pd", "float", "int", "str", "round", "abs", "dict", "list")
)
SHOWING_CALLS = frozenset(("print", "display", "pprint", "write", "info", "Markdown", "HTML"))
COMPARING_CALL = re.compile(
    "close|approx|check|assert|compar|cmp|verif|test|expect|match|equal|near"
)


def called_name(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def root_name(node: ast.AST) -> str | None:
    """`model` for `model.counts[a, b]`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def changed_names(statement: ast.AST) -> list[str]:
    """The names whose values this statement may bind or alter, in the order of the source."""
    names: list[str | None] = []
    for node in ast.walk(statement):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            names.append(root_name(node))
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            if isinstance(call.func, ast.Attribute):
                names.append(root_name(call.func))
            if called_name(call) not in SHOWING_CALLS:
                names += [root_name(arg) for arg in call.args if not isinstance(arg, ast.Subscript)]
    return [name for name in dict.fromkeys(names) if name and name not in PURE_NAMES]


def indexed_names(loop: ast.AST, but: list[str]) -> list[str]:
    """The names that a loop takes parts of, by index or by iterating."""
    wholes = [node.value for node in ast.walk(loop) if isinstance(node, ast.Subscript)]
    wholes += [
        part
        for node in ast.walk(loop)
        if isinstance(node, ast.For)
        for part in ast.walk(node.iter)
        if isinstance(part, ast.Name)
    ]
    names = dict.fromkeys(map(root_name, wholes))
    return [name for name in names if name and name not in but and not hasattr(builtins, name)]


class Constants:
    """Follows, statement by statement, the names that hold nothing but literals."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._shared: set[str] = set()  # declared global somewhere, so changed out of sight

    def holds(self, node: ast.AST) -> bool:
        has_literal = False
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                if part.id in self.names:
                    has_literal = True
                elif part.id not in PURE_NAMES:
                    return False
            elif isinstance(part, ast.Constant) or getattr(part, "attr", "") in ("inf", "nan"):
                has_literal = True
        return has_literal

    def learn(self, statement: ast.stmt) -> None:
        literal = isinstance(statement, ast.Assign | ast.AnnAssign) and bool(
            statement.value and self.holds(statement.value)
        )
        for node in ast.walk(statement):
            if isinstance(node, ast.Global | ast.Nonlocal):
                self._shared.update(node.names)
            if isinstance(getattr(node, "ctx", None), ast.Store) and (name := root_name(node)):
                if literal and isinstance(node, ast.Name):
                    self.names.add(name)
                elif not literal:
                    self.names.discard(name)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                self.names.discard(root_name(node.value.func) or "")
        self.names -= self._shared

    def targets(self, statement: ast.stmt) -> Iterator[str | float]:
        """The literal names and numbers that this statement sets beside something computed."""
        for node in ast.walk(statement):
            sides = _compared_sides(node)
            fixed = [side for side in sides if self.holds(side) or root_name(side) in self.names]
            if len(fixed) < len(sides):
                for side in fixed:
                    yield from (
                        part.id
                        for part in ast.walk(side)
                        if isinstance(part, ast.Name) and part.id in self.names
                    )
                    yield from numbers_in(side)


def _compared_sides(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()]):
            return [node.left, *node.comparators]
        case ast.Call(args=[ast.BinOp(op=ast.Sub()) as gap]) if "abs" in called_name(node):
            return [gap.left, gap.right]
        case ast.Call() if COMPARING_CALL.search(called_name(node).lower()):
            return [*node.args, *(keyword.value for keyword in node.keywords)]
    return []


def numbers_in(tree: ast.AST) -> Iterator[float]:
    for node in ast.walk(tree):
        value = node.value if isinstance(node, ast.Constant) else None
        if isinstance(value, int | float) and abs(value) < 1e300:
            yield float(value)
