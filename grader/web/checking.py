"""Takes one upload through the queue and the pipeline, and keeps nothing of it."""

import logging
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import IO

from grader.files import one_line
from grader.records.result import Result
from grader.report.hiding import without_hidden
from grader.rubric.schema import Rubric
from grader.web.queue import Queue, Ticket, TryAgain

Grade = Callable[[Path, threading.Event], Result]  # it gives up once the event is set
Steps = Generator[int | Result, None, None]

TICK = 0.5
LONGEST_NAME = 60  # characters, so at most 240 bytes

log = logging.getLogger("grader")


class Checker:
    def __init__(self, grade: Grade, rubric: Rubric, queue: Queue, folder: Path) -> None:
        self.grade, self.rubric, self.queue, self.folder = grade, rubric, queue, folder
        self._pool = ThreadPoolExecutor(queue.bounds.slots)

    def check(self, sender: str, name: str, content: IO[bytes]) -> Steps:
        """The place in the queue each moment (0 while it runs), then the result, or `TryAgain`.

        The first step comes at once, with `content` read. Closing it gives up the place or the run.
        """
        ticket = self.queue.join(sender)
        try:
            with tempfile.TemporaryDirectory(dir=self.folder) as own:
                path = Path(own, file_name(name))
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                yield self.queue.place(ticket)
                while place := self.queue.place(ticket, TICK):
                    yield place
                result = yield from self._run(path, ticket)
        except OSError as error:
            log.error("An upload could not be saved: %s", error)
            raise TryAgain("The server could not save the file.", 60) from None
        finally:
            self.queue.leave(ticket)
        yield without_hidden(result, self.rubric)

    def _run(self, path: Path, ticket: Ticket) -> Generator[int, None, Result]:
        running = self._pool.submit(self.grade, path, ticket.stop)
        try:
            yield 0
            while wait([running], TICK).not_done:
                yield 0
        finally:
            gave_way = ticket.stop.is_set()
            ticket.stop.set()
            wait([running])
        if gave_way:
            raise TryAgain(
                f"Your notebook had run for over {self.queue.bounds.patience:g} seconds while "
                "others waited, so it was stopped and not graded. Look for a loop that never ends.",
                60,
            )
        if error := running.exception():
            log.error("A check failed", exc_info=error)
        # The details of a fault may quote the reference, so they are for the log alone.
        if error or any(each.kind == "grader" for each in running.result().problems):
            raise TryAgain("The grader failed. That is not your fault, and this is no grade.", 60)
        return running.result()


def file_name(given: str) -> str:
    """The upload's own name, whose ending says how to read it, made safe to create."""
    name = one_line(re.split(r"[/\\]", given)[-1])[-LONGEST_NAME:].lstrip(". ")
    return name or "notebook.ipynb"
