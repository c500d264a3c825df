"""Reads and updates single cells of a tensor through a memoryview, exactly or not at all.

Whatever the view cannot do just as torch would (overflow, a bad index, an unusual tensor) is left
to torch.
"""

import ctypes
import itertools
import math
import operator
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

DTYPES = ("int64", "int32", "int16", "uint8", "float32", "float64")
LARGEST_STEP = 100  # exact in every type above
MOST_VIEWS = 20  # a table that keeps moving is quicker left to torch
REFUSALS = (IndexError, TypeError, ValueError, OverflowError, NotImplementedError)
# Each gives the same for a tensor of one number as for the number.
NUMBER_FUNCTIONS = (float, int, math.log, math.log2, math.log10)
INERT_TYPES = (type(None), bool, int, float, str, bytes, list, tuple, range, dict, set, Counter)
INERT_VALUES = (*NUMBER_FUNCTIONS, math, itertools.pairwise, enumerate, len, ord, print, range, zip)


def is_tensor(value: Any) -> bool:
    return type(value) is getattr(sys.modules.get("torch"), "Tensor", None)


def is_inert(value: Any) -> bool:
    """Whether indexing, iterating or calling this leaves every tensor's shape and place alone."""
    if is_tensor(value):
        return not value.requires_grad
    return type(value) in (*INERT_TYPES, np.ndarray) or any(value is own for own in INERT_VALUES)


class Cells:
    """Stands for one subscript in one run of a loop: `table[index]`, or `table[i][j]` if chained.

    In an inert loop nothing can move the tensor, which saves asking it at each turn.
    """

    def __init__(self, inert: bool, chained: bool, operation: str = "add", step: float = 0) -> None:
        self.inert, self.chained = inert, chained
        self.operation = getattr(operator, operation)
        self.step = -step if operation.endswith("sub") else step
        self.tensor: Any = self  # nothing that a notebook holds
        self.view: Any = None
        self.state = (0, 0, False)
        self.alias = None  # keeps the viewed memory alive
        self.views_left = MOST_VIEWS

    def update(self, target: Any, index: Any) -> None:
        if known := target is self.tensor and (self.inert or self.state == _state(target)):
            try:
                for part in index if type(index) is tuple else (index,):
                    if type(part) is not int:
                        self.view[_positions(index)] += self.step
                        return
                self.view[index] += self.step
                return
            except REFUSALS:
                pass
        holder, key = self._last_link(target, index)
        holder[key] = self.operation(holder[key], abs(self.step))
        # torch has just accepted this step for this tensor, and told autograd of the change.
        if not (known and self.inert):
            self._adopt(target)

    def update_pair(self, target: Any, row: Any, column: Any) -> None:
        """As `update`, and a quarter quicker, for the commonest of loops."""
        known = target is self.tensor and (self.inert or self.state == _state(target))
        if known and type(row) is int and type(column) is int:
            try:
                self.view[row, column] += self.step
                return
            except REFUSALS:
                pass
        self.update(target, (row, column))

    def item(self, target: Any, index: Any) -> Any:
        number = self._number(target, index)
        return self._slowly(target, index).item() if number is None else number

    def apply(self, function: Callable[[Any], Any], target: Any, index: Any) -> Any:
        if function in NUMBER_FUNCTIONS and (number := self._number(target, index)) is not None:
            try:
                return function(number)
            except REFUSALS:
                pass  # so that the error is in torch's words
        return function(self._slowly(target, index))

    def for_comparing(self, target: Any, index: Any) -> Any:
        """The cell, for an `if` that compares it with 0."""
        number = self._number(target, index)
        return self._slowly(target, index) if number is None else number

    def checked_row(self, target: Any, row: Any) -> Any:
        """Raise what `target[row]` would, before the second index of a chain is evaluated."""
        known = target is self.tensor and (self.inert or self.state == _state(target))
        if not (known and type(row) is int and 0 <= row < len(self.view)) and is_tensor(target):
            target[row]
        return row

    def _number(self, target: Any, index: Any) -> Any:
        if target is self.tensor and (self.inert or self.state == _state(target)):
            try:
                return self.view[_positions(index)]
            except REFUSALS:
                return None
        self._adopt(target)
        return None

    def _slowly(self, target: Any, index: Any) -> Any:
        holder, key = self._last_link(target, index)
        return holder[key]

    def _last_link(self, target: Any, index: Any) -> tuple[Any, Any]:
        if not self.chained:
            return target, index
        for part in index[:-1]:
            target = target[part]
        return target, index[-1]

    def _adopt(self, target: Any) -> None:
        self.views_left -= 1
        self.view = _view(target) if self.views_left >= 0 else None
        if self.view is None:
            self.tensor = self
        else:
            self.tensor, self.state, self.alias = target, _state(target), target.detach()


def _state(tensor: Any) -> tuple[int, int, bool]:
    return tensor._version, tensor.data_ptr(), tensor.requires_grad


def _positions(index: Any) -> tuple[int, ...]:
    """The integers that torch would read this index as. Booleans and bytes are masks to it."""
    positions = []
    for part in index if type(index) is tuple else (index,):
        kind = type(part)
        if kind is int or kind is np.int64 or kind is np.int32:
            positions.append(part)
        elif is_tensor(part) and part.dtype is sys.modules["torch"].int64 and not part.ndim:
            positions.append(part.item())
        else:
            raise TypeError
    return tuple(positions)


def _view(target: Any) -> memoryview | None:
    if not is_tensor(target):
        return None
    dtype = str(target.dtype).removeprefix("torch.")
    plain = target.is_cpu and str(target.layout) == "torch.strided" and not target.is_nested
    if not (plain and dtype in DTYPES and target.numel() and target.ndim):
        return None
    if target.requires_grad or target.is_inference() or target.is_neg():
        return None
    # Not through .numpy(), which would make the tensor unresizable.
    storage, size = target.untyped_storage(), target.element_size()
    memory = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr())
    strides = [size * stride for stride in target.stride()]
    return np.ndarray(target.shape, dtype, memory, size * target.storage_offset(), strides).data
