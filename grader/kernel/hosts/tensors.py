"""Torch with one processor: a GPU that a notebook asks for is the CPU, and nothing is compiled.

Devices are replaced where they are used, so `"cuda"` stays `"cuda"` in the notebook's own tests.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from itertools import chain
from types import SimpleNamespace
from typing import Any

from grader.kernel.hosts.inert import InertPackage, nothing

GPUS = ("cuda", "mps")
ITERATION_CHUNK = 4096
# What takes `device=`, in torch and on a tensor.
FACTORIES = """
    arange as_tensor asarray empty empty_like empty_strided eye full full_like linspace logspace
    normal ones ones_like rand rand_like randint randint_like randn randn_like randperm range
    scalar_tensor sparse_coo_tensor sparse_csr_tensor tensor tril_indices triu_indices zeros
    zeros_like
"""
METHODS = "new_empty new_full new_ones new_tensor new_zeros"


def _is_gpu(device: Any) -> bool:
    name = device if isinstance(device, str) else getattr(device, "type", "")
    return type(device) is int or (isinstance(name, str) and name.partition(":")[0] in GPUS)


def _on_cpu(function: Callable[..., Any], at: int | None = None, key: str = "device") -> Any:
    """The function, with the CPU for a GPU that is given by keyword or at this position."""

    @wraps(function, updated=())
    def call(*args: Any, **options: Any) -> Any:
        if options:
            options.pop("pin_memory", None)
            if _is_gpu(options.get(key)):
                options[key] = "cpu"
        if at is not None and len(args) > at and _is_gpu(args[at]):
            args = (*args[:at], "cpu", *args[at + 1 :])
        return function(*args, **options)

    return call


def _emulate_devices(torch: Any) -> None:
    tensor, plain_generator = torch.Tensor, torch.Generator
    for owner, names in ((torch, FACTORIES), (tensor, METHODS)):
        for name in names.split():
            setattr(owner, name, _on_cpu(getattr(owner, name)))
    tensor.to = _on_cpu(tensor.to, at=1)
    tensor.cuda = tensor.pin_memory = torch.nn.Module.cuda = lambda self, *_, **__: self
    torch.load = _on_cpu(torch.load, at=1, key="map_location")
    torch.set_default_device = _on_cpu(torch.set_default_device, at=0)

    class AnyGenerator(type(plain_generator)):  # type: ignore[misc]
        __call__ = staticmethod(_on_cpu(plain_generator, at=0))

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, plain_generator)

    torch.Generator = AnyGenerator("Generator", (), {})
    for kind in ("Float", "Double", "Half", "Long", "Int", "Bool"):
        setattr(torch.cuda, f"{kind}Tensor", getattr(torch, f"{kind}Tensor"))
    for name in ("synchronize", "set_device", "empty_cache", "reset_peak_memory_stats"):
        setattr(torch.cuda, name, nothing)
        setattr(torch.mps, name, nothing)
    for module in (torch.cuda, torch.xpu, torch.mtia):
        module.manual_seed_all = nothing  # each would format a traceback, for when a card is found
    card = SimpleNamespace(name="CPU", total_memory=2**34, major=0, minor=0)
    torch.cuda.get_device_properties = lambda *_, **__: card
    torch.cuda.current_device = lambda: 0


def _enter_cpu(module: Any) -> None:
    """For `with torch.device("cuda"):`."""
    module.DeviceContext.__init__ = _on_cpu(module.DeviceContext.__init__, at=1)


def _uncompiled(model: Any = None, *_: Any, **__: Any) -> Any:
    return _uncompiled if model is None else model


def _compile_nothing(torch: Any) -> None:
    torch.compile, torch.nn.Module.compile = _uncompiled, nothing
    torch.jit._state.disable()
    # Every optimizer imports the compiler, which takes a second, only to opt out of it.
    decorators = dict.fromkeys(("disable", "allow_in_graph"), _uncompiled)
    questions = dict.fromkeys(("graph_break", "is_compiling"), nothing)
    InertPackage("torch._dynamo", {"torch._dynamo": {**decorators, **questions}})


def _patch_torch(torch: Any) -> None:
    _emulate_devices(torch)
    _compile_nothing(torch)
    iterate, format_slowly = torch.Tensor.__iter__, torch.Tensor.__format__

    def iterate_in_chunks(self: Any) -> Iterator[Any]:
        # torch makes every row's view at once: over half a gigabyte for a million ids.
        if (
            self.dim()
            and len(self) > ITERATION_CHUNK
            and not self.requires_grad
            and not self.is_sparse
        ):
            return chain.from_iterable(map(iterate, self.split(ITERATION_CHUNK)))
        return iterate(self)  # type: ignore[no-any-return]

    def format_quickly(self: Any, spec: str) -> str:
        # As torch's own, which also detaches: twice the time, for each line of a long printout.
        if type(self) is torch.Tensor and not (self.ndim or self.is_meta):
            return format(self.item(), spec)
        return format_slowly(self, spec)  # type: ignore[no-any-return]

    torch.Tensor.__iter__, torch.Tensor.__format__ = iterate_in_chunks, format_quickly


PATCHES = {"torch": _patch_torch, "torch.utils._device": _enter_cpu}
