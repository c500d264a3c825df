"""What can be said of a notebook's code without running it."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator, Sequence

from grader.files import sha256

PARSING = threading.Lock()  # neither Python 3.11's parser nor the warning filter is thread-safe
MAGIC_LINE = re.compile(r"^([ \t]*)[!%][a-zA-Z%].*", re.M)
ONLY_PYTHON = re.compile(
    r"^[ \t]*((def|class|for|while|with) .*:[ \t]*(#.*)?|import [a-z]\w*([., ]+\w+)*[ \t]*(#.*)?"
    r"|from [\w.]+ import .*)$",
    re.M,
)
R_ASSIGNMENT = re.compile(r"^[\w.]+ *<-", re.M)
LONGEST_COMPARED = 300_000  # characters
FEWEST_COMPARED = 5  # statements; any two students may write the same few
# The fields of a syntax tree's nodes that give a name to something.
NAMING = {
    ast.Name: "id",
    ast.arg: "arg",
    ast.alias: "asname",
    ast.FunctionDef: "name",
    ast.ClassDef: "name",
    ast.ExceptHandler: "name",
}


def statements(code: str) -> list[ast.stmt] | None:
    """None if this is not Python. IPython's magics count as `pass`."""
    try:
        with PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(MAGIC_LINE.sub(r"\1pass", code)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_python(cells: Sequence[str]) -> bool:
    code = "\n".join(cells)
    if ONLY_PYTHON.search(code):
        return True
    return not R_ASSIGNMENT.search(code) and all(statements(cell) is not None for cell in cells)


def fingerprint(cells: Sequence[str]) -> str:
    """Equal for code that differs only in its own names, comments and layout. Empty if trivial."""
    if sum(map(len, cells)) > LONGEST_COMPARED:
        return ""
    body: list[ast.stmt] = []
    for cell in cells:
        parsed = statements(cell)
        magics = [found[0] for found in MAGIC_LINE.finditer(cell)]
        body += parsed or ()
        body += [_verbatim(text) for text in ([cell] if parsed is None else magics)]
    if len(body) < FEWEST_COMPARED:
        return ""
    return sha256(ascii([*_shape(ast.Module(body, []))]))[:20]


def _verbatim(text: str) -> ast.stmt:
    return ast.Return(ast.Constant(" ".join(text.split())))


def _shape(tree: ast.Module) -> Iterator[object]:
    """Each node's kind and fields, with the notebook's own names numbered as they appear."""
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        nodes += [child for child in ast.iter_child_nodes(node) if not _is_docstring(child)]
    own = dict.fromkeys(
        getattr(node, NAMING[type(node)])
        for node in nodes
        if type(node) in NAMING and not isinstance(getattr(node, "ctx", None), ast.Load)
    )
    numbers = {name: number for number, name in enumerate(own)}
    for node in nodes:
        yield type(node).__name__
        for field, value in ast.iter_fields(node):
            if field == NAMING.get(type(node)):
                yield numbers.get(value, value)
            elif isinstance(value, list):
                yield sum(not _is_docstring(each) for each in value)
            elif not isinstance(value, ast.AST):
                yield hex(value) if isinstance(value, int) else value  # repr refuses huge ones


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
