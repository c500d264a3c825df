"""What the probe, and later the judge, read from a syntax tree."""

import ast
import builtins

# Calling one of their functions changes none of these.
LIBRARIES = frozenset(("math", "np", "numpy", "torch", "pd", "plt"))
SHOWING_CALLS = frozenset(("print", "display", "pprint", "write", "info", "Markdown", "HTML"))


def walk(tree: ast.AST) -> list[ast.AST]:
    """As `ast.walk` and in its order, in a third of the time, less each `Load` and `Store`."""
    nodes = [tree]
    for node in nodes:
        for name in node._fields:
            if type(child := getattr(node, name, None)) is list:
                nodes += [each for each in child if isinstance(each, ast.AST)]
            elif name != "ctx" and isinstance(child, ast.AST):
                nodes.append(child)
    return nodes


def numbered(tree: ast.AST) -> list[ast.stmt | ast.expr]:
    """The nodes in the order by which a site names its own."""
    return [node for node in walk(tree) if isinstance(node, (ast.stmt, ast.expr))]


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
    for node in walk(statement):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            names.append(root_name(node))
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            if isinstance(call.func, ast.Attribute):
                names.append(root_name(call.func))
            if called_name(call) not in SHOWING_CALLS:
                names += [root_name(arg) for arg in call.args if not isinstance(arg, ast.Subscript)]
    return [name for name in dict.fromkeys(names) if name and name not in LIBRARIES]


def written_targets(statement: ast.stmt) -> dict[str, ast.AST]:
    """What it binds or fills, as `N` or `self.N`, each with the syntax that does so last."""
    targets: dict[str, ast.AST] = {}
    for node in walk(statement):
        written: list[ast.expr] = []
        match node:
            case ast.Assign():
                written = [
                    each for target in node.targets for each in getattr(target, "elts", [target])
                ]
            case ast.AugAssign() | ast.AnnAssign():
                written = [node.target]
            case ast.Expr(ast.Call(ast.Attribute(holder), args)):
                written = args[:1] if root_name(holder) in LIBRARIES else [holder]
        for target in written:
            whole = target
            while isinstance(whole, ast.Subscript) and not isinstance(
                getattr(whole.slice, "value", 0), str
            ):
                whole = whole.value
            if root_name(whole) and isinstance(whole, ast.Name | ast.Attribute | ast.Subscript):
                targets[ast.unparse(whole)] = target if isinstance(node, ast.Assign) else node
    return targets


def indexed_names(loop: ast.AST, but: list[str]) -> list[str]:
    """The names that a loop takes parts of, by index or by iterating."""
    wholes = [node.value for node in walk(loop) if isinstance(node, ast.Subscript)]
    wholes += [
        part
        for node in walk(loop)
        if isinstance(node, ast.For)
        for part in walk(node.iter)
        if isinstance(part, ast.Name)
    ]
    names = dict.fromkeys(map(root_name, wholes))
    return [name for name in names if name and name not in but and not hasattr(builtins, name)]
