"""Notes which examples a table is scored on outside training, and with what result."""

from collections import deque
from typing import Any, NamedTuple

from grader.kernel.probe.learner import Learner
from grader.kernel.probe.values import Record

CALLS_KEPT = 1000
EXAMPLES_KEPT = 192
COLUMNS = 12  # of a row of logits, which are enough to tell whose row it is
CLEARLY_NEAREST = 0.3


class _Call(NamedTuple):
    loss: Any
    logits: Any
    targets: Any
    size: int
    steps: int  # that all models had taken


class Scorings:
    def __init__(self) -> None:
        self._calls: deque[_Call] = deque(maxlen=CALLS_KEPT)
        self._trainable: tuple[Any, Any, Any, int] | None = None

    def note(self, loss: Any, logits: Any, targets: Any, steps: int) -> None:
        self._settle()
        self._trainable = loss, logits, targets, steps
        if not loss.requires_grad:
            self._settle()

    def trained_on(self, nodes: list[Any]) -> None:
        if self._trainable and self._trainable[0].grad_fn in nodes:
            self._trainable = None
        self._settle()

    def record(self, tables: list[Learner], steps: int) -> Record | None:
        """The inputs are never seen, but each row of logits is a row of some table."""
        import torch

        self._settle()
        calls, self._calls = self._calls, deque(maxlen=CALLS_KEPT)
        if not (calls and tables):
            return None
        owners = [(each, rows) for each in tables for rows in _readings(each)]
        scored = []
        for call in calls:
            logits = _centred(call.logits)
            gaps = [torch.cdist(logits[:8], rows).amin(1).mean() for _, rows in owners]
            table, rows = owners[int(torch.stack(gaps).nan_to_num(torch.inf).argmin())]
            nearest, inputs = torch.cdist(logits, rows).topk(2, largest=False)
            clear = (nearest[:, 0] < CLEARLY_NEAREST * nearest[:, 1]) & (call.targets >= 0)
            if 2 * clear.sum() > len(clear):
                scored.append(
                    {
                        "model": table.number,
                        "step": max(0, table.steps - (steps - call.steps)),
                        "loss": float(call.loss),
                        "size": call.size,
                        "inputs": inputs[clear, 0].tolist(),
                        "targets": call.targets[clear].tolist(),
                    }
                )
        return {"kind": "scoring", "calls": scored} if scored else None

    def _settle(self) -> None:
        if not self._trainable:
            return
        (loss, logits, targets, steps), self._trainable = self._trainable, None
        if logits.dim() > 1 and targets.dim() == logits.dim() - 1 and logits.shape[1] >= COLUMNS:
            rows = logits.detach()[:, :COLUMNS].movedim(1, -1).reshape(-1, COLUMNS)
            # Neighbours in a text are alike, so these are spread out.
            stride = max(1, len(rows) // EXAMPLES_KEPT)
            kept = slice(0, stride * EXAMPLES_KEPT, stride)
            some = rows[kept].clone(), targets.reshape(-1)[kept].clone()
            self._calls.append(_Call(loss.detach().mean(), *some, len(rows), steps))


def _centred(logits: Any) -> Any:
    """The same for logits and for log-probabilities."""
    logits = logits[:, :COLUMNS].float()
    return logits - logits.mean(1, keepdim=True)


def _readings(table: Learner) -> list[Any]:
    state = table.state()
    return [_centred(weights + state[-1]) for weights in (state[:-1], state[:-1].T)]
