"""Turns this process into the kernel of one run."""

import builtins
import gc
import os
import sys
from pathlib import Path

from grader.kernel.hosts import libraries
from grader.kernel.hosts.paths import PathEmulation
from grader.kernel.hosts.seeds import seed_everything
from grader.kernel.hosts.services import offer_services
from grader.kernel.probe.recorder import Probe
from grader.kernel.probe.rewrite import PROBE
from grader.kernel.process.journal import Journal
from grader.kernel.process.jupyter import serve_jupyter
from grader.kernel.process.shell import Shell, serve_directly
from grader.kernel.spec import RunFolder, RunSpec

if sys.platform == "linux":
    from grader.kernel.process.sandbox import confine

# Python's own would go through a list of a million rows again and again as it grows.
COLLECTIONS = (2000, 10, 100)


def run_kernel(root: Path, cells: int | None = None) -> None:
    """The cells come by this descriptor, or else from Jupyter."""
    folder = RunFolder(root)
    spec = RunSpec.read(folder.spec)
    appending = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
    evidence = os.open(folder.evidence, appending)
    journal = Journal(os.open(folder.journal, appending), folder)
    sys.path[:] = [entry for entry in sys.path if _holds_libraries(Path(entry))]
    library_folders = [Path(entry) for entry in sys.path]
    surroundings = PathEmulation(spec, folder, library_folders)
    surroundings.move_in()
    if sys.platform == "linux":
        confine(spec, folder, library_folders)

    probe = Probe(spec, evidence, folder.text.read_bytes().decode())
    setattr(builtins, PROBE, probe)
    surroundings.activate()
    probe.watch_modules_in(folder.work)
    libraries.patch_for_notebook()
    seed_everything()
    offer_services(surroundings)
    gc.set_threshold(*COLLECTIONS)
    gc.enable()
    Shell.journal, Shell.skipped = journal, spec.skipped
    if cells is None:
        serve_jupyter(spec)
    else:
        serve_directly(cells)


def _holds_libraries(folder: Path) -> bool:
    """Whether this entry of sys.path is Python's own or has packages installed in it."""
    standard = folder.is_relative_to(Path(os.__file__).parent) or folder.name == "DLLs"
    return folder.is_dir() and (standard or any(folder.glob("*.*-info")))
