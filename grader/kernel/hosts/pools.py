"""Lets process pools work without /dev/shm, which all notebooks would share."""

import ctypes
import mmap
import sys
from functools import wraps
from types import SimpleNamespace
from typing import Any


def _always_fork(context: Any) -> None:
    """A spawned worker has neither the notebook's functions nor its semaphores, and would hang."""
    if fork := context._concrete_contexts.get("fork"):
        context._concrete_contexts.update(spawn=fork, forkserver=fork)
        context._default_context._default_context = fork


def _patch_semaphores(synchronize: Any) -> None:
    """Named semaphores live in /dev/shm. These have no name."""
    if sys.platform != "linux":
        return
    native = synchronize._multiprocessing.SemLock
    pages = []

    def create(kind: int, value: int, maximum: int, *_: Any) -> Any:
        pages.append(page := mmap.mmap(-1, mmap.PAGESIZE))
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
        return native._rebuild(address, kind, maximum, None)

    synchronize._multiprocessing = SimpleNamespace(SemLock=create)


def _share_through_scratch(heap: Any) -> None:
    heap.Arena._dir_candidates = []


def _load_without_workers(module: Any) -> None:
    """Workers hand over their batches through /dev/shm."""
    create = module.DataLoader.__init__
    of_workers = ("num_workers", "persistent_workers", "prefetch_factor", "timeout")

    @wraps(create)
    def alone(*args: Any, **options: Any) -> None:
        create(*args, **{name: each for name, each in options.items() if name not in of_workers})

    module.DataLoader.__init__ = alone


PATCHES = {
    "multiprocessing.context": _always_fork,
    "multiprocessing.synchronize": _patch_semaphores,
    "multiprocessing.heap": _share_through_scratch,
    "torch.utils.data.dataloader": _load_without_workers,
}
