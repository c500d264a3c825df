"""One kernel, driven cell by cell through nbclient under the watchdog's eye."""

import asyncio
import os
import secrets
import signal
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast

import zmq
import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.connect import write_connection_file
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete
from nbformat import NotebookNode, from_dict

from grader.errors import GraderError
from grader.kernel.spec import RunFolder
from grader.records.trace import Incident, Limit
from grader.rubric.schema import Limits
from grader.run.journal import JournalReader
from grader.run.launcher import Launcher, last_words
from grader.run.watchdog import POLL_SECONDS, Watchdog

STARTUP_SECONDS = 120
INTERRUPT_SECONDS = 1.5
LARGEST_MESSAGE = 16_000_000  # a notebook can send what it likes
PORTS = ("shell_port", "iopub_port", "stdin_port", "control_port", "hb_port")


def new_connection(folder: RunFolder) -> dict[str, str | int]:
    key = secrets.token_hex(16)
    if os.name == "posix":
        ports = {name: number for number, name in enumerate(PORTS, 1)}
        return {"transport": "ipc", "ip": str(folder.sockets / "k"), "key": key, **ports}
    _, free = write_connection_file(str(folder.sockets / "ports.json"), ip="127.0.0.1")
    return {
        "transport": "tcp",
        "ip": "127.0.0.1",
        "key": key,
        **{name: int(str(dict(free)[name])) for name in PORTS},
    }


class _Channels(AsyncKernelClient):
    async def is_alive(self) -> bool:
        return True  # the watchdog knows sooner than a heartbeat would


class _Client(NotebookClient):
    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> None:
        """Keep no output: the evidence comes by file."""
        if msg["msg_type"] == "status" and msg["content"].get("execution_state") == "idle":
            raise CellExecutionComplete


class Session:
    def __init__(
        self,
        launcher: Launcher,
        folder: RunFolder,
        connection: dict[str, str | int],
        cells: list[str],
        limits: Limits,
    ) -> None:
        self.launcher, self.folder, self.limits = launcher, folder, limits
        self.usable = True
        self._context = zmq.asyncio.Context()
        self._context.setsockopt(zmq.RECONNECT_IVL, 2)
        self._context.setsockopt(zmq.MAXMSGSIZE, LARGEST_MESSAGE)
        self._context.setsockopt(zmq.RCVHWM, 16)
        self._channels = _Channels(context=self._context)
        self._channels.load_connection_info(cast(Any, connection))
        self._channels.allow_stdin = False
        code = [
            {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
            for source in cells
        ]
        self._client = _Client(
            from_dict({"cells": code, "metadata": {}}), allow_errors=True, record_timing=False
        )
        self._client.kc = self._channels
        self.journal = JournalReader(folder.journal, limits.file_size)
        self.pid = launcher.start(folder)

    async def connect(self, wall_clock: bool) -> None:
        self._channels.start_channels(stdin=False, hb=False, control=False)
        # The kernel greets each subscriber, and from then on no message is missed.
        greeting = asyncio.ensure_future(self._channels.iopub_channel.get_msg())
        watchdog = None
        while not (await asyncio.wait([greeting], timeout=3 * POLL_SECONDS))[0]:
            watchdog = watchdog or Watchdog(self.pid, self.folder.home, self.limits)
            if watchdog.poll() == "crash" or watchdog.seconds > STARTUP_SECONDS:
                raise GraderError(f"A kernel did not start. {last_words(self.folder.log)}")
        self.watchdog = Watchdog(self.pid, self.folder.home, self.limits, wall_clock)

    async def run_cell(self, index: int, left: float) -> AsyncIterator[Incident]:
        """What goes wrong in a cell, with `left` seconds of the overall limit."""
        running = asyncio.ensure_future(
            self._client.async_execute_cell(self._client.nb.cells[index], index)
        )
        watchdog, journal = self.watchdog, self.journal
        end = watchdog.seconds + left
        deadline = watchdog.seconds + self.limits.cell_timeout
        while True:
            done, _ = await asyncio.wait([running], timeout=POLL_SECONDS)
            # However brief the cell was: the next one must not be blamed for what it left.
            breach = watchdog.poll()
            for incident in journal.read():
                yield incident
            if done and running.exception():  # the kernel's message was not Jupyter's protocol
                breach = "crash"
            if breach:
                self.usable = False
                yield journal.incident(breach)
            if breach or done:
                return
            if watchdog.seconds > min(end, deadline):
                yield await self._interrupt(
                    running, "timeout" if end < deadline else "cell_timeout"
                )
                deadline = watchdog.seconds + self.limits.cell_timeout  # for the later statements

    async def _interrupt(self, running: asyncio.Future[Any], breach: Limit) -> Incident:
        """Stop the statement that is running. If it will not stop, the kernel is lost."""
        late, patience = self.journal.incident(breach), self.watchdog.seconds + INTERRUPT_SECONDS
        if os.name == "posix":
            with suppress(OSError):
                os.kill(self.pid, signal.SIGINT)
            while self.watchdog.seconds < patience and not self.watchdog.poll():
                done, _ = await asyncio.wait([running], timeout=POLL_SECONDS / 5)
                stopped = next(self.journal.read(), None)
                if stopped and (stopped.cell, stopped.line) == (late.cell, late.line):
                    return late.model_copy(update={"raised": stopped.raised})
                if done or self.journal.incident(breach) != late:
                    return late
        self.usable = False
        return late

    async def close(self) -> int:
        """End the kernel, and return its exit code."""
        try:
            return self.launcher.end(self.pid)
        finally:
            self.journal.close()
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._context.destroy(linger=0)
