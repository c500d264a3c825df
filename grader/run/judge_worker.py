"""An assessor in a process of its own, forked from the kernel server so as to share its torch.

The server and its kernels learn nothing by this: the reference is loaded after the fork, and the
rubric, the text and the evidence come over a socket that only the grader holds.
"""

import faulthandler
import gc
import os
import pickle
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib.util import source_from_cache
from io import StringIO
from typing import IO, Any

from grader.errors import GraderError
from grader.judge.assessor import Assessor


def serve(descriptor: int) -> None:
    _answer(open(descriptor, "rb"), open(descriptor, "wb"))  # noqa: SIM115


def _answer(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Answer each call with its value or its error, what it printed and the files that it read."""
    variables, folder, sys.path[:], setting, seconds, memory = pickle.load(requests)
    os.environ.clear()  # an instructor's reference runs as it would in the grader itself
    os.environ.update(variables)
    os.chdir(folder)
    if sys.platform == "linux":
        from grader.kernel.process.sandbox import limit_memory

        limit_memory(memory)
    read = _watch_reading() if setting[0].reference_file else set()
    assessor = None
    with suppress(EOFError):
        while True:
            method, args = pickle.load(requests)
            faulthandler.dump_traceback_later(seconds, exit=True, file=2)
            outcome: Any
            with redirect_stdout(StringIO()) as printed, redirect_stderr(printed):
                try:
                    if not assessor:
                        assessor = Assessor(*setting)
                        gc.freeze()
                        gc.set_threshold(20_000)  # a case's objects live until it is decided
                        gc.enable()
                    outcome = getattr(assessor, method)(*args)
                except GraderError as error:
                    outcome = error
                except Exception as error:  # its own class may be the reference's
                    outcome = RuntimeError(f"{type(error).__name__}: {error}")
                    outcome.add_note(traceback.format_exc())
            faulthandler.cancel_dump_traceback_later()
            pickle.dump((outcome, printed.getvalue(), read), replies)
            replies.flush()
            read.clear()
            if sys.platform == "linux":  # only now, so as not to keep what starting up has freed
                from grader.kernel.process.server import keep_freed

                keep_freed()


def _watch_reading() -> set[str]:
    """A set that gains each file or folder that is read from now on, but for Python's own."""
    read: set[str] = set()
    installed = (
        *(f"{each}{os.sep}lib" for each in (sys.prefix, sys.base_prefix)),
        "/proc/",
        "/sys/",
    )

    def note(event: str, args: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or not isinstance(
            args[0], str | os.PathLike
        ):
            return
        if event == "open" and args[2] & os.O_WRONLY:
            return
        # `import` lists every folder on the path, the one with today's results too.
        if event != "open" and "importlib" in sys._getframe(1).f_code.co_filename:
            return
        path = os.path.abspath(args[0])
        with suppress(ValueError):  # it is no compiled module
            path = source_from_cache(path)
        if not path.lower().startswith(tuple(map(str.lower, installed))):
            read.add(path)

    sys.addaudithook(note)
    return read


if __name__ == "__main__":  # where there is no fork
    own_output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _answer(sys.stdin.buffer, own_output)
