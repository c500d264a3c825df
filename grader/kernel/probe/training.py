"""Keeps a record of each model that is graded, and stops the training of any other.

The assignment says what it grades in `spec.probe["training"]`: square tables, or else models that
answer `model(ids)`, which are then asked about its `contexts`.
"""

import io
import re
import sys
from collections.abc import Callable, Hashable
from contextlib import redirect_stdout, suppress
from functools import cached_property, partial, wraps
from types import FrameType
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from wrapt import register_post_import_hook

from grader.kernel.probe import autograd
from grader.kernel.probe.learner import Learner
from grader.kernel.probe.scoring import Scorings
from grader.kernel.probe.stopping import Stopper

if TYPE_CHECKING:
    from grader.kernel.probe.recorder import Probe

MODELS_KEPT = 40
CONTEXTS_AT_ONCE = 2048


class Training:
    def __init__(self, probe: "Probe", text: str) -> None:
        self._probe, self._text = probe, text
        self._asked: dict[str, Any] | None = probe.spec.probe.get("training")
        self._contexts: list[str] = (self._asked or {}).get("contexts", [])
        self._sides = range(*probe.spec.probe["sides"])
        self._stopper = Stopper(probe.spec.training_seconds)
        self._scorings = Scorings()
        # By the ids of their parameters, which they keep alive. None for one that is not graded.
        self._known: dict[Hashable, tuple[Learner | None, list[Any]]] = {}
        self._learners: list[Learner] = []
        self._modules: WeakSet[Any] = WeakSet()
        self._tokens: dict[int, list[str]] = {}
        self._latest: Learner | None = None
        self._steps = self._count = 0
        register_post_import_hook(self._patch, "torch")

    @cached_property
    def _alphabet(self) -> list[str]:
        return sorted(set(self._text))

    def end_statement(self) -> None:
        self._stopper.reset()
        if self._asked is None or (site := self._probe.statement_site) < 0:
            return
        try:
            for module in list(self._modules):
                self._see_table(list(module.parameters(recurse=False)))
            for learner in self._learners:
                if record := learner.record():
                    tokens = self._tokens.get(learner.number)
                    self._probe.keep(site, f"[{learner.number}]", {**record, "tokens": tokens})
            tables = [each for each in self._learners if not each.ask]
            if record := self._scorings.record(tables, self._steps):
                self._probe.keep(site, "", record)
        except Exception:
            self._probe.writer.note_loss()

    def see(self, value: Any) -> None:
        """A table that could be trained is recorded, even if it never is."""
        is_tensor = type(value).__name__ in ("Tensor", "Parameter")
        if is_tensor and self._asked is not None and value.requires_grad and value.is_leaf:
            self._see_table([value], unless_training=True)

    def _see_table(self, parameters: list[Any], unless_training: bool = False) -> None:
        if unless_training and self._latest and self._latest.steps_here:
            return  # it may be the next step's copy
        is_new = not any(
            each is known.parameters[0] for known in self._learners for each in parameters
        )
        if is_new and not self._contexts and self._is_table(parameters):
            self._learner_of(parameters)

    def _is_table(self, parameters: list[Any]) -> bool:
        if not parameters:
            return False
        table, *biases = _largest_first(parameters)
        side = len(table) if table.dim() == 2 else 0
        is_square = side in self._sides and table.shape[1] == side
        return is_square and all(each.numel() == side for each in biases)

    def _learner_of(self, parameters: list[Any]) -> Learner | None:
        key = frozenset(map(id, parameters))
        if key not in self._known:
            learner = self._successor(parameters) or self._new_learner(_largest_first(parameters))
            self._known[key] = learner, parameters
            if len(self._known) > 2 * MODELS_KEPT:
                del self._known[next(iter(self._known))]
        return self._known[key][0]

    def _successor(self, parameters: list[Any]) -> Learner | None:
        """A loop may make a new tensor at each step, in place of changing the old one."""
        latest = self._latest
        if not (latest and latest.steps_here and not latest.ask and self._is_table(parameters)):
            return None
        if (latest.is_rebound or latest.steps_here == 1) and latest.at == _place():
            latest.parameters, latest.is_rebound = _largest_first(parameters), True
            return latest
        return None

    def _new_learner(self, parameters: list[Any]) -> Learner | None:
        self._count += 1
        if not self._contexts:
            if not self._is_table(parameters):
                return None
            learner = Learner(self._count, parameters, len(parameters[0]))
        else:
            tokens = self._tokens[self._count] = self._probe.order_of(self._alphabet)
            try:
                ask = partial(_answers, self._owner(parameters), self._contexts, tokens)
                learner = Learner(self._count, parameters, len(tokens), ask)
            except Exception:  # it is not called as `model(ids)`
                return None
        idle = [each for each in self._learners if not each.steps]
        if len(self._learners) >= MODELS_KEPT and idle:
            self._learners.remove(idle[0])
        self._learners.append(learner)
        return learner

    def _owner(self, parameters: list[Any]) -> Any:
        """The outermost module that holds these, and as little else as may be."""
        wanted = set(map(id, parameters))
        held = {module: set(map(id, module.parameters())) for module in self._modules}
        owners = [module for module in held if held[module] >= wanted]
        return min(owners, key=lambda each: (len(held[each]), -len(list(each.modules()))))

    def _note_step(self, loss: Any) -> None:
        if getattr(loss, "grad_fn", None) is None:
            return
        try:
            if self._asked is None:
                self._stopper.trains(None)
            else:
                self._follow_step(loss)
        except Exception:  # no fault of ours may reach the notebook
            self._probe.writer.note_loss()

    def _follow_step(self, loss: Any) -> None:
        nodes, parameters = autograd.walk(loss)
        self._scorings.trained_on(nodes)
        if not (learner := self._learner_of(parameters)):
            self._stopper.trains(frozenset(map(id, parameters)))
            return
        self._stopper.reset()
        self._latest, self._steps = learner, self._steps + 1
        if not learner.steps_here:
            learner.at = _place()
            if learner not in self._learners:
                self._learners.append(learner)
        learner.step(loss, nodes)

    def _patch(self, torch: Any) -> None:
        backward, grad, functional = torch.Tensor.backward, torch.autograd.grad, torch.nn.functional
        embedding = functional.embedding

        @wraps(backward)
        def watched_backward(loss: Any, *args: Any, **options: Any) -> Any:
            self._note_step(loss)
            return backward(loss, *args, **options)

        @wraps(grad)
        def watched_grad(outputs: Any, *args: Any, **options: Any) -> Any:
            self._note_step(outputs)
            return grad(outputs, *args, **options)

        @wraps(embedding)
        def watched_embedding(input: Any, weight: Any, *args: Any, **options: Any) -> Any:
            rows, width = weight.shape
            if rows != width:
                self._stopper.runs(input.numel() * width)
            elif any(each.steps and each.parameters[0] is weight for each in self._learners):
                self._stopper.reset()  # this loop may be scoring the graded table too
            return embedding(input, weight, *args, **options)

        def watched_loss(function: Callable[..., Any]) -> Callable[..., Any]:
            @wraps(function)
            def call(input: Any, target: Any, *args: Any, **options: Any) -> Any:
                loss = function(input, target, *args, **options)
                with suppress(Exception):
                    self._scorings.note(loss, input, target, self._steps)
                return loss

            return call

        torch.Tensor.backward, torch.autograd.grad = watched_backward, watched_grad
        if self._asked is None:
            return
        hooks = torch.nn.modules.module
        hooks.register_module_parameter_registration_hook(self._see_module)
        hooks.register_module_module_registration_hook(self._see_module)
        if not self._contexts:
            functional.embedding = watched_embedding
            functional.cross_entropy = watched_loss(functional.cross_entropy)
            functional.nll_loss = watched_loss(functional.nll_loss)

    def _see_module(self, module: Any, *_: Any) -> None:
        with suppress(TypeError):  # a dataclass has no hash
            self._modules.add(module)


def _largest_first(parameters: list[Any]) -> list[Any]:
    return sorted(parameters, key=lambda each: -each.numel())


def _place() -> tuple[int, int] | None:
    """The notebook's own line that is running."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if cell := re.fullmatch(r"<cell (\d+)>", frame.f_code.co_filename):
            return int(cell[1]), frame.f_lineno
        frame = frame.f_back
    return None


def _answers(model: Any, contexts: list[str], tokens: list[str]) -> Any:
    """Its logits after each context. Its modes and the random numbers are left as they were."""
    import torch

    index = {token: at for at, token in enumerate(tokens)}
    ids = torch.tensor([[index[token] for token in context] for context in contexts])
    modes = {module: module.training for module in model.modules()}
    answers = []
    try:
        with torch.no_grad(), torch.random.fork_rng([]), redirect_stdout(io.StringIO()):
            model.eval()
            for some in torch.split(ids, CONTEXTS_AT_ONCE):
                logits = model(some)
                logits = logits[0] if isinstance(logits, tuple | list) else logits
                answers.append(logits.reshape(len(some), -1, len(tokens))[:, -1].float())
    finally:
        for module, mode in modes.items():
            module.training = mode
    return torch.cat(answers)
