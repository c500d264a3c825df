"""Runs a submission on a text from top to bottom, whatever its cells do."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field

from grader.intake.submission import Submission
from grader.kernel.process.cleanup import remove_tree
from grader.kernel.spec import RunFolder, RunSpec, is_own_name
from grader.records.trace import Incident, Trace
from grader.rubric.schema import Limits, TextSource
from grader.run.runs import Order, Runs
from grader.run.session import Session, new_connection

MAX_KERNELS = 12
REPLAY_SHARE = 3  # all replays together may take this many times the overall time limit
MAX_STREAM_BYTES = 52_000_000
MAX_COPIES = 20
KILLED = -9


@dataclass
class _Progress:
    cells: dict[int, str]  # by number
    reached: tuple[int, int] = (0, 0)  # the cell and line of the last fatal statement
    finished: bool = False
    seconds: float = 0
    replay_seconds: float = 0
    skipped: dict[str, list[int]] = field(default_factory=dict)
    streams: list[tuple[int, bytes]] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)

    def note(self, incident: Incident) -> None:
        """Keep an incident, and leave a statement that met a limit out of every replay."""
        self.incidents.append(incident)
        if incident.breach and incident.line:
            self.skipped.setdefault(str(incident.cell), []).append(incident.line)


def run_notebook(submission: Submission, order: Order, runs: Runs) -> Trace:
    """When a kernel is lost, a new one replays the cells without the statement that was fatal."""
    sources = enumerate(order.cells or submission.notebook.cells, 1)
    progress = _Progress({number: source for number, source in sources if source.strip()})
    while progress.cells and not progress.finished:
        if len(progress.streams) == MAX_KERNELS:
            progress.note(Incident(cell=progress.reached[0], breach="kernels"))
            break
        folder = runs.launcher.new_folder()
        try:
            _furnish(folder, submission, order.text.encode(), runs.rubric.text)
            spec = _spec(folder, progress, order, runs, submission.source)
            spec.write(folder.spec)
            first_cell = max(1, progress.reached[0])
            asyncio.run(_attempt(runs, folder, spec, runs.limits(order), progress))
            with folder.evidence.open("rb") as evidence:
                progress.streams.append((first_cell, evidence.read(MAX_STREAM_BYTES)))
        finally:
            remove_tree(folder.root)
    lost = any(len(stream) == MAX_STREAM_BYTES for _, stream in progress.streams)
    return Trace(tuple(progress.streams), tuple(progress.incidents), lost)


async def _attempt(
    runs: Runs, folder: RunFolder, spec: RunSpec, limits: Limits, progress: _Progress
) -> None:
    session = Session(runs.launcher, folder, spec.connection, [*progress.cells.values()], limits)
    try:
        await session.connect(bool(runs.deadline))
        fatal = await _run_cells(session, progress, free_replays=not runs.deadline)
        died_first = session.watchdog.poll() == "crash" if fatal else False
    finally:
        exit_code = await session.close()
    progress.finished = not fatal or fatal.breach == "timeout"
    if fatal:
        if fatal.breach == "crash" and died_first and exit_code == KILLED:
            fatal = fatal.model_copy(update={"breach": "memory"})  # the system's usual reason
        progress.note(fatal)
        progress.reached = max(progress.reached, (fatal.cell, fatal.line or 0))
        if not fatal.line:
            progress.cells.pop(fatal.cell, None)


async def _run_cells(session: Session, progress: _Progress, free_replays: bool) -> Incident | None:
    """Returns the incident that ended the kernel's run early, if one did."""
    limits, watchdog = session.limits, session.watchdog
    for index, number in enumerate(progress.cells):
        free, started = free_replays and number < progress.reached[0], watchdog.seconds
        left = (
            REPLAY_SHARE * limits.timeout - progress.replay_seconds
            if free
            else limits.timeout - progress.seconds
        )
        if left <= 0:
            return Incident(cell=number, breach="timeout")
        session.journal.begin_cell(number)
        try:
            async for incident in session.run_cell(index, left):
                # What the statement hoarded would starve those after it.
                hoards = incident.breach == "memory" and watchdog.memory >= limits.memory / 2
                if hoards or not session.usable or incident.breach == "timeout":
                    return incident
                if incident.breach or (number, incident.line or 0) > progress.reached:
                    progress.note(incident)
        finally:
            if free:
                progress.replay_seconds += watchdog.seconds - started
            else:
                progress.seconds += watchdog.seconds - started
    return None


def _furnish(folder: RunFolder, submission: Submission, text: bytes, source: TextSource) -> None:
    folder.work.mkdir(parents=True)
    folder.sockets.mkdir(mode=0o700)
    folder.evidence.touch(mode=0o600)
    folder.journal.touch(mode=0o600)
    folder.text.write_bytes(text)
    for path, mode in ((folder.root, 0o711), (folder.home, 0o700), (folder.text, 0o644)):
        path.chmod(mode)
    copies = 0
    for parts, content in {(source.name,): None, **submission.files}.items():
        path = folder.work.joinpath(*parts)
        copies += content is None
        # A name that this disk refuses costs nothing unless the notebook needs the file.
        with suppress(OSError, ValueError):
            if path.resolve().is_relative_to(folder.work) and (
                content is not None or copies <= MAX_COPIES
            ):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text if content is None else content)


def _spec(folder: RunFolder, progress: _Progress, order: Order, runs: Runs, source: str) -> RunSpec:
    limits, text = runs.limits(order), runs.rubric.text
    words = set(re.findall(r"[\w.-]+", re.sub("#.*", "", source)))
    return RunSpec(
        connection=new_connection(folder),
        cells=list(progress.cells),
        skipped=progress.skipped,
        text_kind=order.kind,
        text_name=text.name,
        text_aliases=list(text.aliases),
        text_is_named=any(is_own_name(word, text.name, text.aliases) for word in words),
        probe=order.probe,
        isolation=runs.isolation,
        hidden=runs.hidden,
        memory=limits.memory,
        file_size=max(limits.file_size, MAX_STREAM_BYTES),
        processes=limits.processes,
        output=limits.output,
        training_seconds=limits.training,
    )
