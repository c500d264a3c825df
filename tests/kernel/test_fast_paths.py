"""The probe's fast paths give torch's own results and errors."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from probed import execute

from grader.kernel.fast.lists import from_list

DTYPES = [
    torch.int64,
    torch.int32,
    torch.int16,
    torch.int8,
    torch.uint8,
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bool,
]
VIEWS = {
    "itself": lambda base: base,
    "transposed": lambda base: base.T,
    "rows": lambda base: base[1:],
    "columns": lambda base: base[:, 1:],
    "expanded": lambda base: base[:1].expand(4, 4),
    "line": lambda base: base[1],
    "cube": lambda base: base.view(4, 2, 2),
    "leaf": lambda base: base.requires_grad_(base.is_floating_point()),
    "in a graph": lambda base: base.requires_grad_(base.is_floating_point()) * 1,
}
INDEX_KINDS = [
    int,
    int,
    np.int64,
    np.int32,
    torch.tensor,
    bool,
    float,
    lambda at: torch.tensor([at]),
    lambda at: torch.tensor(at > 0),
    lambda at: None,
]
indices = st.builds(lambda kind, at: kind(at), st.sampled_from(INDEX_KINDS), st.integers(-5, 4))
STATEMENTS = [
    "table[a, b] += {}",
    "table[a][b] += {}",
    "table[a][same(b)] += {}",
    "table[a][b + 0] -= {}",
    "table[pair] += {}",
    "table[a] += {}",
    "table[a, b, 1] -= {}",
    "table[a][b][zero] += {}",
    "table[a, b] = table[a, b] + {}",
    "table[a][b] = table[a][b] - {}",
    "table[a, b] += {}; table[b, a] -= 1; read.append(table.sum().item())",
    "table[a, b] -= {}; read.append(table[a, b].item())",
    "alias[a, b] += {} / 2; read.append(float(table[a][b]))",
    "table[ids[a].item(), int(ids[b])] += {}",
    "read.append(math.log(table[a, b]))",
    "read.append(int(table[pair]))",
    "if table[a, b] == 0: table[a, b] += {}",
    "if table[a][b] > 0: read.append(turn)",
]
MEDDLING = [
    *["pass"] * 4,
    "table = table.T",
    "alias += weight",
    "alias.t_()",
    "alias.requires_grad_()",
    "alias.mul_(2)",
    "alias.resize_(6, 6).fill_(1)",
    "replace_data(alias)",
]


def near_the_top(dtype, gap):
    if dtype.is_floating_point:
        return 2 / torch.finfo(dtype).eps - gap  # where adding 1 starts to round
    return 1 if dtype is torch.bool else torch.iinfo(dtype).max - gap


def replace_data(tensor):
    tensor.data = tensor.data.clone()


@pytest.mark.filterwarnings("ignore::UserWarning")  # torch's, about the odd cases
@settings(max_examples=1500)
@given(
    dtype=st.sampled_from(DTYPES),
    view=st.sampled_from(["itself"] * 4 + list(VIEWS)),
    start=st.sampled_from([0, 1, 30, "top", "near the top", math.nan, math.inf]),
    statement=st.sampled_from(STATEMENTS),
    step=st.sampled_from([1, 1.0, 3]),
    pairs=st.lists(st.tuples(indices, indices), max_size=6),
    meddling=st.sampled_from(MEDDLING),
    meddler=st.sampled_from(["loop", "generator"]),
)
def test_the_fast_cell_is_torchs_own(dtype, view, start, statement, step, pairs, meddling, meddler):
    meddle = f"if turn == 28: {meddling}"
    body = f"    a, b = pair\n    {statement.format(step)}\n"
    source = f"for turn, pair in enumerate(pairs):\n{body}    {meddle}"
    if meddler == "generator":
        source = (
            "def feed():\n    global table, alias\n"
            f"    for turn, pair in enumerate(pairs):\n        {meddle}\n        yield turn, pair\n"
            f"turns = feed()\nfor turn, pair in turns:\n{body}"
        )
    if isinstance(start, str):
        start = near_the_top(dtype, 0 if start == "top" else 35)
    outcomes = []
    for probed in (False, True):
        base = torch.full(
            (4, 4), start if dtype.is_floating_point or start < math.inf else 0, dtype=dtype
        )
        table = VIEWS[view](base)
        names = {
            "table": table,
            "alias": table,
            "read": [],
            "pairs": [(0, 1)] * 40 + pairs * 2,
            "same": lambda x: x,
            "replace_data": replace_data,
            "math": math,
            "zero": 0,
            "ids": torch.tensor([3, 1, 0, -1]),
            "weight": torch.ones(1, requires_grad=True),
        }
        after, error = execute(source, names, probed)
        state = table.tolist(), base.tolist(), table.requires_grad, names["read"], after["turn"]
        outcomes.append((repr(state), error))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("beside", ["pass", "same(i)"])
@pytest.mark.parametrize(
    "statement",
    [
        "table[i % 4, -1] += 1",
        "table[i % 4][-1] = table[i % 4][-1] + 1",
        "pair = i % 4, 3; table[pair] += 1; copy = table.clone()",
        "table[ids[i % 4].item(), int(ids[3])] += 1",
        "if ids[3] > 0: table[i % 4, 3] += 1; math.log(ids[1]); float(ids[0])",
    ],
)
def test_the_fast_cell_is_taken_and_leaves_the_tensor_ordinary(statement, beside):
    table = torch.zeros(4, 4)
    names = {"table": table, "ids": torch.arange(4), "math": math, "same": lambda x: x}
    with torch.autograd.profiler.profile() as calls:
        execute(f"for i in range(2000):\n    {statement}\n    {beside}", names, True)
    assert table[:, -1].tolist() == [500] * 4
    assert sum(call.name == "aten::select" for call in calls.function_events) < 500
    assert table.resize_(8, 8).shape == (8, 8)


@settings(max_examples=300)
@given(
    usual=st.sampled_from([7, 7, 0.1, 0.1, 300, True, 1e300]),
    odd=st.sampled_from(
        [0, -1, True, 0.5, 2**31, 2**63, None, np.int32(1), np.float64(1), [1], "", torch.tensor(1)]
    )
    | st.just("usual"),
    last=st.sampled_from(["item", "row", "tuple", "short row"]),
    make=st.sampled_from([torch.tensor, torch.as_tensor, torch.LongTensor]),
    options=st.sampled_from(
        [{}, {}, {"device": "cpu"}, *({"dtype": each} for each in DTYPES), {"requires_grad": True}]
    ),
)
def test_the_fast_tensor_from_a_list_is_torchs_own(usual, odd, last, make, options):
    odd = usual if odd == "usual" else odd
    ends = {"item": odd, "row": [usual, odd], "tuple": (odd, usual), "short row": [odd]}
    data = [usual if last == "item" else [usual, usual]] * 10_000 + [ends[last]]
    outcomes = []
    for function in (make, from_list(make)):
        try:
            made = function(data, **options)
            outcomes.append((made.dtype, made.tolist(), made.resize_(30_000).shape))
        except Exception as error:
            outcomes.append((type(error), str(error)))
    assert outcomes[0] == outcomes[1]
