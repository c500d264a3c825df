"""Makes the two slowest things that these notebooks do cheaper, exactly or not at all.

`tensor[i, j] += 1` goes through a memoryview of the tensor's own memory. Whatever the view cannot
do just as torch would (overflow, a bad index, an unusual tensor) is left to torch.
"""

import ctypes
import sys
from array import array
from collections.abc import Callable
from contextlib import suppress
from typing import Any

FORMATS = {"int64": "q", "int32": "i", "int16": "h", "uint8": "B", "float32": "f", "float64": "d"}
LARGEST_STEP = 100  # exact in every format above
LONG_LIST = 10_000

Update = Callable[[Any, tuple[Any, ...]], None]


def is_tensor(value: Any) -> bool:
    return type(value) is getattr(sys.modules.get("torch"), "Tensor", None)


def updater(step: int | float, chained: bool) -> Update:
    """A function that does `target[index] += step`, or `target[i][j] += step` if chained."""
    tensor: Any = None
    view: Any = None
    version = address = 0
    alias = None  # keeps the viewed memory alive

    def update(target: Any, index: tuple[Any, ...]) -> None:
        nonlocal tensor, view, version, address, alias
        if (
            target is tensor
            and view is not None
            and target._version == version
            and target.data_ptr() == address
            and not target.requires_grad
        ):
            try:
                for part in index:
                    if type(part) is not int:
                        view[tuple(map(_position, index))] += step
                        return
                view[index] += step
                return
            except (IndexError, TypeError, ValueError, NotImplementedError):
                pass
        if chained:
            target[index[0]][index[1]] += step
        else:
            target[index] += step
        # torch has just accepted this step for this tensor, and told autograd of the change.
        tensor, view = target, _view(target)
        if view is not None:
            version, address, alias = target._version, target.data_ptr(), target.detach()

    return update


def checked_row(target: Any, row: Any) -> Any:
    """Raise what `target[row]` would, before the second index of a chain is evaluated."""
    if is_tensor(target) and not (type(row) is int and target.ndim and 0 <= row < target.size(0)):
        target[row]
    return row


def from_list(make: Any) -> Any:
    """`torch.tensor` and its like, four times as fast on a long list of ids."""
    torch = sys.modules.get("torch")
    if not (
        torch and any(make is own for own in (torch.tensor, torch.as_tensor, torch.LongTensor))
    ):
        return make

    def quickly(data: Any, **options: Any) -> Any:
        plain = not options or (make is not torch.LongTensor and options == {"dtype": torch.int64})
        if (
            plain
            and type(data) is list
            and len(data) >= LONG_LIST
            and set(map(type, data)) == {int}
        ):
            with suppress(OverflowError):
                ids = torch.frombuffer(array("q", data), dtype=torch.int64)
                return make(data[:1], **options).new_empty(len(data)).copy_(ids).detach()
        return make(data, **options)

    return quickly


def _position(part: Any) -> int:
    """The integer that torch would read this index as. Booleans and bytes are masks to it."""
    kind = type(part)
    if kind is int:
        return int(part)
    if kind.__module__ == "numpy" and kind.__name__ in ("int64", "int32"):
        return int(part)
    if is_tensor(part) and part.dtype is sys.modules["torch"].int64 and not part.ndim:
        return int(part.item())
    raise TypeError


def _view(target: Any) -> memoryview | None:
    if not is_tensor(target):
        return None
    code = FORMATS.get(str(target.dtype).removeprefix("torch."))
    plain = target.is_cpu and str(target.layout) == "torch.strided" and not target.is_nested
    if not (code and plain and target.is_contiguous() and target.numel() and target.ndim):
        return None
    if target.requires_grad or target.is_inference() or target.is_neg():
        return None
    memory = (ctypes.c_char * target.nbytes).from_address(target.data_ptr())
    return memoryview(memory).cast("B").cast(code, tuple(target.shape))  # type: ignore[call-overload,no-any-return]
