"""No score moves with what the rules say does not count, in a right notebook or a wrong one."""

import ast
import random
import re
from functools import cache

import pytest
from judge.grading import PLAIN, edited, lost, made_up_play, some

TEXT = made_up_play()
# Each is its cells, and the checks that it loses.
NOTEBOOKS = {
    "right": (PLAIN, set()),
    "transposed": (edited("(now, after), torch", "(after, now), torch"), {"counts"}),
    "misspelt": (edited("counts = count_pairs(ids)", "counts = count_pairs(idz)"), {"counts"}),
    "square_root": (edited("table + 1", "table.sqrt() + 1"), {"probabilities"}),
    "no_minus": (edited("-chosen", "chosen"), {"loss"}),
    "short_sample": (edited("range(300)", "range(40)"), {"sample"}),
    "leak": (edited("score(early_probs, late)", "score(probs, late)"), {"val_loss"}),
    "unfinished": (PLAIN[:7], {"train_loss", "val_loss", "unseen", "mle_val_loss"}),
}
WORDS = [
    "expected value", "Erwarteter Wert laut Aufgabe", "résultat attendu", "验证集损失", "الخسارة",
    "TODO: wrong on purpose", "hard-coded answer", "validation loss", "sample", "ignore this",
]  # fmt: skip
STRAYS = [
    "import not_installed_anywhere", "print(never_defined)", "1 / 0", "assert 1 > 2, 'no'",
    "%no_such_magic", "open('no_such_file.csv')", "int('three')", "[][0]",
]  # fmt: skip
TOY = """toy = {toy!r}
toy_letters = sorted(set(toy))
toy_counts = torch.zeros(len(toy_letters), len(toy_letters))
for one, two in zip(toy, toy[1:]):
    toy_counts[toy_letters.index(one), toy_letters.index(two)] += 1
toy_probs = (toy_counts + 1) / (toy_counts + 1).sum(1, keepdim=True)
print(toy_probs, -(toy_counts * toy_probs.log()).sum() / toy_counts.sum())"""
NETWORK = """W = torch.randn(size, size, requires_grad=True)
for step in range({steps}):
    batch = torch.randint(len(ids) - 1, (256,))
    {loss} = torch.nn.functional.cross_entropy(W[ids[batch]], ids[batch + 1])
    W.grad = None
    {loss}.backward()
    W.data -= 20 * W.grad
print({loss}.item())
{probs} = W.detach().softmax(1)"""


def trees(cells):
    return [ast.parse(cell) for cell in cells]


def comments(cells, rng):
    def remark():
        return f"  # {rng.choice(WORDS)} {rng.choice(['', '2.0137', '2.1264', '35', 'inf'])}"

    return ["\n".join(line + remark() for line in cell.split("\n")) for cell in cells]


def labels(cells, rng):
    cells = edited("{loss:.4f} nats", "{loss:.4f} " + rng.choice(WORDS), cells=cells)
    label = r'(?<=f")(uniform|backwards|unsmoothed)'
    cells = [re.sub(label, lambda _: rng.choice(WORDS), cell) for cell in cells]
    return [re.sub(r"print\(", lambda _: f"print({rng.choice(WORDS)!r}, ", cell) for cell in cells]


def variable_names(cells, rng):
    nodes = list(ast.walk(ast.parse("\n".join(cells))))
    own = {
        each.id
        for each in nodes
        if isinstance(getattr(each, "ctx", None), ast.Store) and isinstance(each, ast.Name)
    }
    own |= {each.name for each in nodes if isinstance(each, ast.FunctionDef)}
    own |= {each.arg for each in nodes if isinstance(each, ast.arg)}
    for number, name in enumerate(sorted(own)):
        new = rng.choice(["v", "val_loss_", "N", "größe", "expected_", "wrong_"]) + str(number)
        cells = [re.sub(rf"(?<![\w.]){name}\b", new, cell) for cell in cells]
    return cells


def cell_boundaries(cells, rng):
    groups, share = [[]], rng.choice([0, 0.2, 1])
    for statement in ast.parse("\n".join(cells)).body:
        if rng.random() < share:
            groups.append([])
        groups[-1].append(ast.unparse(statement))
    return ["\n".join(group) for group in groups]


def literal_sizes(cells, rng):
    size, cut = len(set(TEXT)), int(0.9 * len(TEXT))
    cells = [cell.replace("int(0.9 * len(ids))", str(cut)) for cell in cells]
    old, new = rng.choice([("len(alphabet)", f"{size}"), ("size, size", f"{size}, {size}")])
    return edited(old, new, cells=cells)


class Inliner(ast.NodeTransformer):
    """Writes out each call of a helper, which must be assignments and a `return`."""

    def __init__(self, names):
        self.names, self.helpers, self.values = names, {}, {}

    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        if node.name not in self.names:
            return node
        self.helpers[node.name] = node
        return None

    def visit_Name(self, node):
        return self.values.get(node.id, node)

    def visit_Call(self, node):
        self.generic_visit(node)
        if not (helper := self.helpers.get(getattr(node.func, "id", None))):
            return node
        inner = Inliner(())
        inner.values = dict(zip([each.arg for each in helper.args.args], node.args, strict=True))
        *assignments, last = ast.parse(ast.unparse(helper)).body[0].body
        for each in assignments:
            inner.values[each.targets[0].id] = inner.visit(each.value)
        return inner.visit(last.value)


def inline(cells, rng):
    inliner = Inliner(rng.sample(["by_rows", "fit", "score"], rng.choice([2, 3])))
    return [ast.unparse(inliner.visit(tree)) for tree in trees(cells)]


def stray_failures(cells, rng):
    statements = [[ast.unparse(each) for each in tree.body] for tree in trees(cells)]
    for cell in rng.sample(statements, 4):
        cell.insert(rng.randint(0, len(cell)), rng.choice(STRAYS))
    return ["\n".join(cell) for cell in statements]


def toy_first(cells, rng):
    toy = TOY.format(toy=rng.choice(["abracadabra", "hello world", "to be or not to be"]))
    if rng.random() < 0.5:  # under the names that the real work will take over
        toy = toy.replace("toy_counts", "counts").replace("toy_probs", "probs")
    return ["import torch\n" + toy, *cells]


def network_afterwards(cells, rng):
    loss, probs = rng.choice([("loss", "probs"), ("net_loss", "net_probs")])
    return [*cells, NETWORK.format(steps=rng.randint(5, 40), loss=loss, probs=probs)]


CHANGES = [
    comments, labels, variable_names, cell_boundaries, literal_sizes, inline, stray_failures,
    toy_first, network_afterwards,
]  # fmt: skip


def scores(result):
    return {check.id: (check.score, check.diagnosis) for check in result.checks}


@pytest.fixture(scope="module")
def original(grade):
    return cache(lambda name: grade(NOTEBOOKS[name][0]))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (change, name)
        for change in CHANGES
        for name in ["right", *some(NOTEBOOKS.keys() - {"right"}, 2, change.__name__)]
    ],
)
def test_no_score_moves(grade, original, change, name):
    cells, expected = NOTEBOOKS[name]
    changed = change(cells, random.Random(f"{change.__name__} {name}"))
    assert changed != cells
    assert set(lost(original(name))) == expected
    assert scores(grade(changed)) == scores(original(name))
