"""Makes `torch.tensor(data)` cheaper for a long list of ids or of rows, exactly or not at all."""

import sys
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

LONG_LIST = 10_000


def from_list(make: Any) -> Any:
    """`torch.tensor` and its like, many times as fast."""
    torch = sys.modules.get("torch")
    if not (
        torch and any(make is own for own in (torch.tensor, torch.as_tensor, torch.LongTensor))
    ):
        return make

    def quickly(data: Any, **options: Any) -> Any:
        if type(data) is list and len(data) >= LONG_LIST and set(options) <= {"dtype", "device"}:
            with suppress(TypeError, ValueError, RuntimeError):  # then torch says why
                like, items = make(data[:1], **options), torch.from_numpy(_items(data))
                exact = (torch.float32, torch.float64)
                if like.dtype in exact or (like.dtype, items.dtype) == (torch.int64, torch.uint8):
                    made = like.new_empty(len(data), *like.shape[1:])
                    return made.copy_(items.view(made.shape)).detach()
        return make(data, **options)

    return quickly


def _items(data: list[Any]) -> NDArray[Any]:
    """All the numbers in a line, if all are floats, or all are whole and below 256."""
    nested = type(data[0]) in (list, tuple)
    if nested and not (set(map(type, data)) <= {list, tuple} and len(set(map(len, data))) == 1):
        raise ValueError
    rows = data if nested else [data]
    first = next(iter(rows[0]), None)
    if type(first) is int:
        return np.frombuffer(bytearray().join(map(bytes, rows)), np.uint8)
    if type(first) is float and set(map(type, chain.from_iterable(rows))) == {float}:
        return np.fromiter(chain.from_iterable(rows), np.float64, len(rows) * len(rows[0]))
    raise ValueError
