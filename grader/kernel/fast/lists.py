"""Makes `torch.tensor(ids)` cheaper for a long list of ids, exactly or not at all."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

LONG_LIST = 10_000


def from_list(make: Any) -> Any:
    """`torch.tensor` and its like, many times as fast."""
    torch = sys.modules.get("torch")
    if not (
        torch and any(make is own for own in (torch.tensor, torch.as_tensor, torch.LongTensor))
    ):
        return make

    def quickly(data: Any, **options: Any) -> Any:
        plain = not options or (make is not torch.LongTensor and options == {"dtype": torch.int64})
        if plain and type(data) is list and len(data) >= LONG_LIST and type(data[0]) is int:
            with suppress(TypeError, ValueError):  # an item is not a whole number below 256
                ids = torch.from_numpy(np.frombuffer(bytearray(data), np.uint8))
                return make(data[:1], **options).new_empty(len(data)).copy_(ids).detach()
        return make(data, **options)

    return quickly
