"""An assessor in a process of its own, forked from the kernel server so as to share its torch.

The server and its kernels learn nothing by this: the reference is loaded after the fork, and the
rubric, the text and the evidence come over a socket that only the grader holds.
"""

import gc
import os
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from multiprocessing.connection import Connection
from typing import Any

from grader.errors import GraderError
from grader.judge.assessor import Assessor


def serve(descriptor: int) -> None:
    """Answer each call with its value or its error, and whatever it printed."""
    connection = Connection(descriptor)
    variables, folder, sys.path[:], setting = connection.recv()
    os.environ.clear()  # an instructor's reference runs as it would in the grader itself
    os.environ.update(variables)
    os.chdir(folder)
    assessor = None
    with suppress(EOFError):
        while True:
            method, args = connection.recv()
            outcome: Any
            with redirect_stdout(StringIO()) as printed, redirect_stderr(printed):
                try:
                    if not assessor:
                        assessor = Assessor(*setting)
                        gc.freeze()
                        gc.enable()
                    outcome = getattr(assessor, method)(*args)
                except GraderError as error:
                    outcome = error
                except Exception as error:  # its own class may be the reference's
                    outcome = RuntimeError(f"{type(error).__name__}: {error}")
                    outcome.add_note(traceback.format_exc())
            connection.send((outcome, printed.getvalue()))
