"""Reads from the graph behind a loss what is trained, and on which examples."""

from collections.abc import Iterator
from typing import Any

# What an operation keeps for its backward pass, where examples can be.
SAVED = {
    "NllLoss": ("_saved_target",),
    "Gather": ("_saved_index",),
    "IndexSelect": ("_saved_index",),
    "Embedding": ("_saved_indices",),
    "IndexBackward": ("_saved_indices",),
    "Mul": ("_saved_self", "_saved_other"),
    "Mm": ("_saved_self", "_saved_mat2"),
    "Bmm": ("_saved_self", "_saved_mat2"),
    "Mv": ("_saved_vec",),
    "Addmm": ("_saved_mat1", "_saved_mat2"),
}


def walk(loss: Any) -> tuple[list[Any], list[Any]]:
    """The operations, from the loss backwards, and the parameters that they lead to."""
    nodes, seen, parameters = [loss.grad_fn], {None, loss.grad_fn}, []
    for node in nodes:
        if not (inputs := node.next_functions) and hasattr(node, "variable"):
            parameters.append(node.variable)
        for each, _ in inputs:
            if each not in seen:
                seen.add(each)
                nodes.append(each)
    return nodes, parameters


def softmax_sizes(nodes: list[Any]) -> list[int]:
    softmaxes = [node for node in nodes if "Softmax" in type(node).__name__]
    # A negative axis is kept as an unsigned number.
    axes = [(node._saved_dim + 2**63) % 2**64 - 2**63 for node in softmaxes]
    shapes = [node._saved_result.shape or (1,) for node in softmaxes]
    return [shape[axis] for shape, axis in zip(shapes, axes, strict=True)]


def pair_counts(nodes: list[Any], side: int) -> Any:
    """How often each input came with each target. Of a longer context, its last token counts."""
    saved = [each for each in _saved(nodes) if not each.requires_grad and each.dim()]
    found = [ids for each in saved if (ids := _ids(each, side)) is not None]
    if len(found) < 2:  # the loss may be weighted by the counts of the pairs
        weights = [each for each in saved if each.shape == (side, side) and each.min() >= 0]
        return weights[0].float() if weights and (weights[0] == 0).any() else None
    targets, inputs = found[0], found[-1]
    if len(inputs) % len(targets):
        return None
    inputs = inputs.reshape(len(targets), -1)[:, -1]
    return (inputs * side + targets).bincount(minlength=side * side).view(side, side).float()


def _saved(nodes: list[Any]) -> Iterator[Any]:
    for node in nodes:
        name = type(node).__name__
        for attribute in next((SAVED[each] for each in SAVED if name.startswith(each)), ()):
            held = getattr(node, attribute, None)
            # Of `table[inputs, targets]`, the targets come first, as they do in any other loss.
            for each in held[::-1] if isinstance(held, tuple) else [held]:
                if hasattr(each, "requires_grad"):
                    yield each


def _ids(tensor: Any, side: int) -> Any:
    """As a flat list of tokens' ids, from ids or from one-hot rows. None for anything else."""
    import torch

    if not tensor.numel():
        return None
    for rows in (tensor, tensor.mT) if tensor.dim() > 1 else (tensor,):
        if rows.shape[-1] == side and rows.max() == 1 and rows.sum() == rows.numel() // side:
            ids = rows.reshape(-1, side).float() @ torch.arange(side).float()
            return ids.long() if rows.count_nonzero() == len(ids) else None
    if tensor.dtype not in (torch.int64, torch.int32):
        return None
    ids = tensor.reshape(-1).long()
    low, high = map(int, ids.aminmax())
    counts_rows = 0 < high == len(ids) - 1 and ids.equal(torch.arange(len(ids)))
    return ids if low >= 0 and high < side and not counts_rows else None
