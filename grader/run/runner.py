"""Runs a submission on a text from top to bottom, whatever its cells do."""

import asyncio
import errno
import re
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field

from grader.intake.submission import Submission
from grader.kernel.process.cleanup import remove_tree
from grader.kernel.spec import DISK_FULL_STATUS, RunFolder
from grader.records.trace import Incident, Trace
from grader.run.channels import Channel, DirectChannel
from grader.run.faults import MachineFault, Stopped
from grader.run.furnishing import MAX_STREAM_BYTES, furnish, spec_for
from grader.run.runs import Order, Runs
from grader.run.session import Session

MAX_KERNELS = 12
REPLAY_SHARE = 3  # all replays together may take this many times the overall time limit
# The exit codes after SIGHUP, SIGKILL and SIGTERM, which no fault inside a process raises.
HUNG_UP, KILLED, TERMINATED = -1, -9, -15
SENDS_SIGNALS = re.compile(r"(?m)^[^#\n]*\b(p?kill|killall|killpg|raise_signal|terminate)\b")
NO_SPACE = tuple(f"[Errno {number}]" for number in (errno.ENOSPC, errno.EDQUOT))


@dataclass
class Run:
    """When a kernel is lost, a new one replays the cells without the statement that was fatal."""

    submission: Submission
    order: Order
    runs: Runs
    stop: threading.Event | None
    cells: dict[int, str] = field(default_factory=dict)  # by number
    reached: tuple[int, int] = (0, 0)  # the cell and line of the last fatal statement
    seconds: float = 0
    replay_seconds: float = 0
    skipped: dict[str, list[int]] = field(default_factory=dict)
    incidents: list[Incident] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def trace(self) -> Trace:
        """Raises `MachineFault` where the machine is to blame for what happened."""
        sources = enumerate(self.order.cells or self.submission.notebook.cells, 1)
        self.cells = {number: source for number, source in sources if source.strip()}
        streams: list[tuple[int, bytes]] = []
        while self.cells:
            if len(streams) == MAX_KERNELS:
                self._note(Incident(cell=self.reached[0], breach="kernels"))
                break
            fatal, stream = self._in_new_kernel()
            streams.append((max(1, self.reached[0]), stream))
            if fatal:
                self._note(fatal)
            if not fatal or fatal.breach == "timeout":
                break
            self.reached = max(self.reached, (fatal.cell, fatal.line or 0))
            if not fatal.line:
                del self.cells[fatal.cell]
        lost = any(len(stream) == MAX_STREAM_BYTES for _, stream in streams)
        return Trace(tuple(streams), tuple(self.incidents), lost)

    def _note(self, incident: Incident) -> None:
        """Keep an incident, and leave a statement that met a limit out of every replay."""
        self.incidents.append(incident)
        if incident.breach and incident.line:
            self.skipped.setdefault(str(incident.cell), []).append(incident.line)

    def _check(self) -> None:
        if self.runs.launcher.closed or (self.stop and self.stop.is_set()):
            raise Stopped
        self.runs.launcher.disk.check_since(self.started)

    def _in_new_kernel(self) -> tuple[Incident | None, bytes]:
        """The incident that ended the kernel early, if one did, and its evidence."""
        folder = self.runs.launcher.new_folder()
        try:
            self._check()
            furnish(folder, self.submission, self.order.text, self.runs.rubric.text)
            with closing(self._channel(folder)) as channel:
                spec_for(
                    self.submission, self.order, self.runs, channel, [*self.cells], self.skipped
                ).write(folder.spec)
                fatal = asyncio.run(self._attempt(folder, channel))
            with folder.evidence.open("rb") as evidence:
                return fatal, evidence.read(MAX_STREAM_BYTES)
        except OSError as error:
            raise MachineFault(f"A notebook could not be run: {error}") from None
        finally:
            try:
                self._check()  # a full disk explains any other fault
            finally:
                remove_tree(folder.root)

    def _channel(self, folder: RunFolder) -> Channel:
        rerun = self.order.kind == "twin" or self.order.cells
        if rerun and self.runs.launcher.forks:
            return DirectChannel()
        from grader.run.jupyter import JupyterChannel  # it loads while the server does

        return JupyterChannel(folder)

    async def _attempt(self, folder: RunFolder, channel: Channel) -> Incident | None:
        kernel = self.runs.launcher.start(folder, *channel.descriptors)
        session = Session(kernel.pid, channel, folder, self.runs.limits(self.order), self._check)
        try:
            await session.connect(wall_clock=bool(self.runs.deadline))
            fatal = await self._run_cells(session)
            died = fatal and fatal.breach == "crash" and await session.has_died()
        finally:
            await session.close()
            status = kernel.end()
        return self._blame_for_death(fatal, status) if fatal and died else fatal

    def _blame_for_death(self, crash: Incident, status: int) -> Incident:
        if status == DISK_FULL_STATUS:
            raise self.runs.launcher.disk.fault()
        if status not in (HUNG_UP, KILLED, TERMINATED) or SENDS_SIGNALS.search(
            self.submission.source
        ):
            return crash
        if self.runs.deadline and status == KILLED:  # in a platform's container, by its limit
            return crash.model_copy(update={"breach": "memory"})
        raise MachineFault(
            "The kernel was killed from outside, perhaps because this machine ran out of memory."
        )

    async def _run_cells(self, session: Session) -> Incident | None:
        limits, watchdog = session.limits, session.watchdog
        for number, source in self.cells.items():
            # A replay has time of its own, but a platform's deadline excuses nothing.
            free, started = number < self.reached[0] and not self.runs.deadline, watchdog.seconds
            left = (
                REPLAY_SHARE * limits.timeout - self.replay_seconds
                if free
                else limits.timeout - self.seconds
            )
            if left <= 0:
                return Incident(cell=number, breach="timeout")
            try:
                async for incident in session.run_cell(number, source, left):
                    if incident.raised and incident.raised.message.startswith(NO_SPACE):
                        raise self.runs.launcher.disk.fault()
                    # What the statement hoarded would starve those after it.
                    hoards = incident.breach == "memory" and watchdog.memory >= limits.memory / 2
                    if hoards or not session.usable or incident.breach == "timeout":
                        return incident
                    if incident.breach or (number, incident.line or 0) > self.reached:
                        self._note(incident)
            finally:
                if free:
                    self.replay_seconds += watchdog.seconds - started
                else:
                    self.seconds += watchdog.seconds - started
        return None
