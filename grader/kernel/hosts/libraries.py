"""Adapts the libraries that notebooks use: no GPU, no network, and pictures recorded, not drawn."""

import ctypes
import importlib
import io
import mmap
import sys
from collections.abc import Callable, Iterator, Sized
from contextlib import suppress
from email.message import Message
from functools import wraps
from itertools import chain
from types import ModuleType, SimpleNamespace
from typing import Any

from wrapt import register_post_import_hook

from grader.kernel.hosts.paths import PathEmulation
from grader.kernel.probe.recorder import active_probe

ITERATION_CHUNK = 4096
MANY_TICKS = 20
MANY_LABELS = 200


def preload(modules: list[str]) -> None:
    for name in modules:
        with suppress(Exception):  # whoever needs it will report it
            importlib.import_module(name)
    if "matplotlib.pyplot" in modules and (pyplot := sys.modules.get("matplotlib.pyplot")):
        pyplot.switch_backend("agg")  # which loads it


def patch_on_import() -> None:
    patches: dict[str, Callable[[Any], None]] = {
        "torch": _patch_torch,
        "matplotlib.pyplot": _patch_pyplot,
        "seaborn.matrix": _patch_seaborn,
        "urllib.request": _patch_urllib,
        "requests.adapters": _patch_requests,
        "pandas.io.common": _make_parents_on_demand,
        "multiprocessing.heap": _share_through_scratch,
        "torch.utils.data.dataloader": _load_without_workers,
        "tqdm.notebook": _show_progress_as_text,
    }
    if sys.platform == "linux":
        patches["multiprocessing.synchronize"] = _patch_semaphores
    for name, patch in patches.items():
        register_post_import_hook(patch, name)


def seed_on_import() -> None:
    """Unseeded draws repeat, so that a regrade shows the same sample."""
    register_post_import_hook(lambda torch: torch.default_generator.manual_seed(0), "torch")
    register_post_import_hook(lambda random: random.seed(0), "numpy.random")


def offer_stand_ins(surroundings: PathEmulation) -> None:
    """Colab's modules, and a `grader` whose self-check does nothing while it is being graded."""
    name = surroundings.spec.text_name
    colab = {
        "drive": SimpleNamespace(mount=_nothing, flush_and_unmount=_nothing),
        "files": SimpleNamespace(
            upload=lambda *_, **__: {name: surroundings.folder.text.read_bytes()}, download=_nothing
        ),
    }
    _forget(sys.modules["grader"])
    _install_module("grader", grade=_nothing)
    sys.modules.setdefault("google", ModuleType("google")).__dict__["colab"] = _install_module(
        "google.colab", **colab
    )
    for member, content in colab.items():
        _install_module(f"google.colab.{member}", **vars(content))


def _forget(package: ModuleType) -> None:
    # Not by a search of sys.modules, which would copy 3 MB of the server's pages.
    del sys.modules[package.__name__]
    for name, member in vars(package).items():
        if getattr(member, "__name__", "") == f"{package.__name__}.{name}":
            _forget(member)


def _install_module(name: str, **members: Any) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


def _nothing(*_: Any, **__: Any) -> None:
    pass


def _patch_torch(torch: Any) -> None:
    torch.Tensor.cuda = torch.nn.Module.cuda = lambda self, *_, **__: self
    for name in (
        "synchronize",
        "set_device",
    ):  # torch's compiler refuses one function under two names
        setattr(torch.cuda, name, lambda *_, **__: None)
    torch.cuda.get_device_name = lambda *_: "CPU"
    iterate, backward = torch.Tensor.__iter__, torch.Tensor.backward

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

    @wraps(backward)
    def timed_backward(*args: Any, **kwargs: Any) -> Any:
        active_probe().note_training()
        return backward(*args, **kwargs)

    torch.Tensor.__iter__, torch.Tensor.backward = iterate_in_chunks, timed_backward


def _patch_pyplot(pyplot: Any) -> None:
    def recording(draw: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(draw)
        def call(axes: Any, *args: Any, **kwargs: Any) -> Any:
            drawn = draw(axes, *args, **kwargs)
            for data in (*args, kwargs.get("X")):
                active_probe().see_picture(data)
            return drawn

        return call

    def unless_many(set_ticks: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(set_ticks)
        def call(axis: Any, *args: Any, **kwargs: Any) -> Any:
            many = args and isinstance(args[0], Sized) and len(args[0]) > MANY_TICKS
            return [] if many else set_ticks(axis, *args, **kwargs)

        return call

    def first_few(write: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(write)
        def call(axes: Any, *args: Any, **kwargs: Any) -> Any:
            written = vars(axes).setdefault("_written", [])
            if len(written) < MANY_LABELS:
                written.append(write(axes, *args, **kwargs))
            return written[-1]

        return call

    def save_blank(figure: Any, fname: Any, *_: Any, **__: Any) -> None:
        from PIL import Image

        Image.new("L", (1, 1)).save(fname, "PNG")

    for name in ("imshow", "pcolormesh", "pcolor", "pcolorfast", "contourf"):
        setattr(pyplot.Axes, name, recording(getattr(pyplot.Axes, name)))
    # A tick for each character, or a label in each cell, is slow to make and is only for drawing.
    pyplot.Axes.text = first_few(pyplot.Axes.text)
    axis = sys.modules["matplotlib.axis"].Axis
    axis.set_ticks, axis.set_ticklabels = map(unless_many, (axis.set_ticks, axis.set_ticklabels))
    pyplot.rcParams["figure.max_open_warning"] = 0
    pyplot.show = lambda *_, **__: pyplot.close("all")
    pyplot.Figure.savefig = save_blank
    pyplot.Figure.tight_layout = pyplot.Figure.show = pyplot.Figure.draw = _nothing


def _patch_seaborn(matrix: Any) -> None:
    matrix.axis_ticklabels_overlap = lambda labels: False  # it would lay out every label


def _patch_urllib(request: Any) -> None:
    def open_url(_: Any, url: Any, *__: Any, **___: Any) -> Any:
        assert PathEmulation.active
        address = getattr(url, "full_url", url)
        body = PathEmulation.active.download(address)
        headers = Message()
        headers["Content-Type"] = "text/plain; charset=utf-8"
        headers["Content-Length"] = str(len(body))
        return request.addinfourl(io.BytesIO(body), headers, address, 200)

    request.OpenerDirector.open = open_url


def _patch_requests(adapters: Any) -> None:
    def send(_: Any, request: Any, *__: Any, **___: Any) -> Any:
        assert PathEmulation.active
        response = adapters.Response()
        response.raw = io.BytesIO(PathEmulation.active.download(request.url))
        response.status_code, response.encoding = 200, "utf-8"
        response.url, response.request = request.url, request
        return response

    adapters.HTTPAdapter.send = send


def _patch_semaphores(synchronize: Any) -> None:
    """Named semaphores live in /dev/shm, which all notebooks would share. These have no name."""
    native = synchronize._multiprocessing.SemLock
    pages = []

    def create(kind: int, value: int, maximum: int, *_: Any) -> Any:
        pages.append(page := mmap.mmap(-1, mmap.PAGESIZE))
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
        return native._rebuild(address, kind, maximum, None)

    synchronize._multiprocessing = SimpleNamespace(SemLock=create)


def _make_parents_on_demand(pandas_io: Any) -> None:
    pandas_io.check_parent_directory = lambda path: None


def _share_through_scratch(heap: Any) -> None:
    heap.Arena._dir_candidates = []  # in place of /dev/shm


def _load_without_workers(module: Any) -> None:
    """Workers hand over their batches through /dev/shm."""
    create = module.DataLoader.__init__
    of_workers = ("num_workers", "persistent_workers", "prefetch_factor", "timeout")

    @wraps(create)
    def alone(*args: Any, **options: Any) -> None:
        create(*args, **{name: each for name, each in options.items() if name not in of_workers})

    module.DataLoader.__init__ = alone


def _show_progress_as_text(notebook: Any) -> None:
    """Its own bars need ipywidgets."""
    from tqdm import std

    notebook.tqdm = notebook.tqdm_notebook = std.tqdm
    notebook.trange = notebook.tnrange = std.trange
