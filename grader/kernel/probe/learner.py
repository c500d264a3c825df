"""Follows one set of parameters through its gradient steps, looking closely at only a few."""

import base64
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from grader.kernel.probe import autograd
from grader.kernel.probe.values import Record

T = TypeVar("T")

WATCHED_MOVES = 12
WATCHED_STEPS = 200  # of each statement: gradients may be gathered over many before a move
# Examples are counted at every step until there are plenty, and then at a few.
PLENTY, COUNTED_STEPS, THEN_EVERY = 150_000, 1000, 23
FULL_BATCHES = (0, 1, 4, 16, 64, 256, 1024)


class Thinned(Generic[T]):
    """Evenly spaced items of a series whose length is not known."""

    def __init__(self, most: int) -> None:
        self.most, self.stride = most, 1
        self.items: list[tuple[int, T]] = []

    def offer(self, step: int, make: Callable[[], T]) -> None:
        if step % self.stride == 0:
            self.items.append((step, make()))
            if len(self.items) > self.most:
                self.stride *= 2
                self.items = [each for each in self.items if each[0] % self.stride == 0]


class Learner:
    """A square table with any bias or, given `ask`, a larger model that answers for itself."""

    def __init__(
        self, number: int, parameters: list[Any], side: int, ask: Callable[[], Any] | None = None
    ) -> None:
        self.number, self.side, self.ask = number, side, ask
        self.parameters = parameters  # the largest first
        self.steps = self.steps_here = self.moves = self.stale_moves = 0
        self.at: tuple[int, int] | None = None
        self.is_rebound = False
        self.first = self.state()
        self._curve: Thinned[float] = Thinned(200)
        self._states: Thinned[Any] = Thinned(16)
        self._batches: list[Record] = []
        self._softmax_sizes: list[int] = []
        self._pairs: Any = None
        self._counted = 0
        self._previous: Any = None  # the parameters at the step before, while steps are watched
        self._recorded: tuple[int, bytes] | None = None

    def state(self) -> Any:
        import torch

        if self.ask:
            return self.ask()
        table, *biases = (each.detach().float() for each in self.parameters)
        bias = sum((each.reshape(1, -1) for each in biases), torch.zeros(1, self.side))
        return torch.cat([table, bias])

    def step(self, loss: Any, nodes: list[Any]) -> None:
        """The gradient of this loss is about to be taken."""
        step = self.steps
        self.steps, self.steps_here = step + 1, self.steps_here + 1
        if loss.numel() == 1:
            self._curve.offer(step, loss.item)
        if self.moves < WATCHED_MOVES and self.steps_here <= WATCHED_STEPS:
            self._watch_for_move()
        in_full, pairs = step in FULL_BATCHES and not self.ask, None
        if in_full or (self._counted < PLENTY and step < COUNTED_STEPS) or step % THEN_EVERY == 0:
            pairs = autograd.pair_counts(nodes, self.side)
        if pairs is not None:
            self._pairs = pairs if self._pairs is None else self._pairs + pairs
            self._counted += int(pairs.sum())
        if not self.ask:
            self._states.offer(step, self.state)
        if in_full:
            self._keep_in_full(nodes, pairs)

    def record(self) -> Record | None:
        """None if nothing has happened to it since the last one."""
        mark = self.steps, _bytes(self.parameters[0])
        if mark == self._recorded:
            return None
        self._recorded = mark
        late = [_state(*each) for each in self._states.items if 2 * each[0] >= self.steps]
        record = {
            "kind": "training",
            "model": self.number,
            "at": self.at,
            "first": _state(0, self.first),
            "late": late,
            "last": _state(self.steps, self.state()),
            "curve": self._curve.items,
            "batches": self._batches,
            "pairs": _matrix(self._pairs),
            "moves": self.moves,
            "stale_moves": self.stale_moves,
            "softmax_sizes": self._softmax_sizes,
        }
        self.steps_here = self.moves = self.stale_moves = 0
        self._previous = None
        return record

    def _watch_for_move(self) -> None:
        weights = self.parameters[0]
        before, self._previous = self._previous, _bytes(weights)
        if before is not None and before != self._previous:
            self.moves += 1
            self.stale_moves += weights.grad is not None and bool(_dense(weights.grad).any())

    def _keep_in_full(self, nodes: list[Any], pairs: Any) -> None:
        self._softmax_sizes = autograd.softmax_sizes(nodes)
        batch = {**_state(self.steps - 1, self.state()), "pairs": _matrix(pairs)}

        def keep(gradient: Any) -> None:
            hook.remove()
            self._batches += [{**batch, "gradient": _matrix(gradient)}] * (gradient is not None)

        hook = self.parameters[0].register_hook(keep)


def _dense(tensor: Any) -> Any:
    return tensor.detach().to_dense().float()


def _bytes(tensor: Any) -> bytes:
    # Not .numpy() on the student's own tensor, which would make it unresizable.
    return _dense(tensor).clone().numpy().tobytes()  # type: ignore[no-any-return]


def _matrix(tensor: Any) -> Record | None:
    if tensor is None:
        return None
    return {"shape": list(tensor.shape), "data": base64.b64encode(_bytes(tensor)).decode()}


def _state(step: int, weights: Any) -> Record:
    return {"step": step, "weights": _matrix(weights)}
