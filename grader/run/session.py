"""One kernel, driven cell by cell under the watchdog's eye."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from grader.kernel.spec import RunFolder
from grader.records.trace import Incident, Limit
from grader.rubric.schema import Limits
from grader.run.channels import Channel
from grader.run.faults import MachineFault
from grader.run.journal import JournalReader
from grader.run.processes import last_words
from grader.run.watchdog import POLL_SECONDS, Watchdog

STARTUP_SECONDS = 120
INTERRUPT_SECONDS = 1.5
DYING_SECONDS = 0.02  # between a kernel's last socket and its exit


class Session:
    """`check` is called at every poll, and raises if the run must not go on."""

    def __init__(
        self,
        pid: int,
        channel: Channel,
        folder: RunFolder,
        limits: Limits,
        check: Callable[[], None],
    ) -> None:
        self.pid, self.channel, self.folder, self.limits = pid, channel, folder, limits
        self.usable = True
        self.journal = JournalReader(folder.journal, limits.file_size)
        self._check = check

    async def connect(self, wall_clock: bool) -> None:
        greeting = asyncio.ensure_future(self.channel.connect())
        watchdog = None
        while not (await asyncio.wait([greeting], timeout=3 * POLL_SECONDS))[0]:
            self._check()
            watchdog = watchdog or Watchdog(self.pid, self.folder.home, self.limits)
            if watchdog.poll() == "crash" or watchdog.seconds > STARTUP_SECONDS:
                break
        if not greeting.done() or greeting.exception():
            raise MachineFault(f"A kernel did not start. {last_words(self.folder.log)}")
        self.watchdog = Watchdog(self.pid, self.folder.home, self.limits, wall_clock)

    async def run_cell(self, number: int, source: str, left: float) -> AsyncIterator[Incident]:
        """What goes wrong in a cell, with `left` seconds of the overall limit."""
        watchdog, journal = self.watchdog, self.journal
        journal.begin_cell(number)
        running = asyncio.ensure_future(self.channel.execute(source))
        end = watchdog.seconds + left
        deadline = watchdog.seconds + self.limits.cell_timeout
        while True:
            done, _ = await asyncio.wait([running], timeout=POLL_SECONDS)
            self._check()
            # However brief the cell was: the next one must not be blamed for what it left.
            breach = watchdog.poll()
            if done and running.exception():  # the kernel has gone, or has broken the protocol
                breach = "crash"
            for incident in journal.read():
                yield incident
            if breach:
                self.usable = False
                yield journal.incident(breach)
            if breach or done:
                return
            if watchdog.seconds > min(end, deadline):
                limit: Limit = "timeout" if end < deadline else "cell_timeout"
                for incident in await self._interrupt(running, limit):
                    yield incident
                deadline = watchdog.seconds + self.limits.cell_timeout  # for the later statements

    async def _interrupt(self, running: asyncio.Future[None], limit: Limit) -> list[Incident]:
        """Stop the statement that is running. If it will not stop, the kernel is lost."""
        late, patience = self.journal.incident(limit), self.watchdog.seconds + INTERRUPT_SECONDS
        if os.name == "posix":
            with suppress(OSError):
                os.kill(self.pid, signal.SIGINT)
            while self.watchdog.seconds < patience and not self.watchdog.poll():
                done, _ = await asyncio.wait([running], timeout=POLL_SECONDS / 5)
                errors = list(self.journal.read())
                if errors and errors[0].line == late.line:
                    return [errors[0].model_copy(update={"breach": limit}), *errors[1:]]
                if (done and not running.exception()) or self.journal.incident(limit) != late:
                    return [late, *errors]
        self.usable = False
        return [late]

    async def has_died(self) -> bool:
        """Whether the kernel ended before the grader would end it."""
        for _ in range(10):
            if self.watchdog.poll() == "crash":
                return True
            await asyncio.sleep(DYING_SECONDS)
        return False

    async def close(self) -> None:
        self.journal.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
