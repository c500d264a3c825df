"""Runs a submission on a text from top to bottom, whatever its cells do."""

import asyncio
import errno
from contextlib import suppress
from dataclasses import dataclass, field

from grader.intake.entries import megabytes
from grader.intake.submission import Submission
from grader.kernel.process.cleanup import remove_tree
from grader.kernel.spec import RunFolder, RunSpec
from grader.records.trace import Incident, Limit, Trace, errors_in, last_line_started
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
    next_cell: int = 1
    seconds: float = 0
    replay_seconds: float = 0
    stop_before: dict[str, int] = field(default_factory=dict)
    streams: list[tuple[int, bytes]] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)


def run_notebook(submission: Submission, order: Order, runs: Runs) -> Trace:
    """When a kernel is lost, a new one replays the cells without the statement that was fatal."""
    cells = {
        number: source
        for number, source in enumerate(order.cells or submission.notebook.cells, 1)
        if source.strip()
    }
    progress = _Progress()
    while progress.next_cell <= max(cells, default=0) and len(progress.streams) < MAX_KERNELS:
        folder = runs.launcher.new_folder()
        try:
            _furnish(folder, submission, order.text.encode(), runs.rubric.text)
            spec = _spec(folder, list(cells), progress, order, runs)
            spec.write(folder.spec)
            asyncio.run(_attempt(runs, folder, spec, cells, runs.limits(order), progress))
        finally:
            remove_tree(folder.root)
    if progress.next_cell <= max(cells, default=0):
        progress.incidents.append(Incident(cell=progress.next_cell, breach="kernels"))
    return Trace(tuple(progress.streams), tuple(progress.incidents))


async def _attempt(
    runs: Runs,
    folder: RunFolder,
    spec: RunSpec,
    cells: dict[int, str],
    limits: Limits,
    progress: _Progress,
) -> None:
    first_new, stream = progress.next_cell, bytearray()
    session = Session(runs.launcher, folder, spec.connection, list(cells.values()), limits)
    fatal: Incident | None = None
    try:
        await session.connect(bool(runs.deadline))
        with folder.evidence.open("rb") as evidence:
            for index, number in enumerate(cells):
                replayed, started = number < first_new, session.watchdog.seconds
                free = replayed and not runs.deadline  # a platform's deadline excuses nothing
                left = (
                    REPLAY_SHARE * limits.timeout - progress.replay_seconds
                    if free
                    else limits.timeout - progress.seconds
                )
                breach: Limit | None = "timeout"
                if left > 0:
                    breach = await session.run_cell(index, min(limits.cell_timeout, left))
                # However brief the cell was: the next one must not be blamed for what it left.
                if not breach and (breach := session.watchdog.poll()):
                    session.usable = False
                written = evidence.read(max(0, MAX_STREAM_BYTES - len(stream)))
                stream += written
                if free:
                    progress.replay_seconds += session.watchdog.seconds - started
                else:
                    progress.seconds += session.watchdog.seconds - started
                progress.next_cell = max(progress.next_cell, number + 1)
                if breach == "cell_timeout" and left < limits.cell_timeout:
                    breach = "timeout"
                incident = _incident(number, breach, written, spec.file_size)
                if not incident:
                    continue
                if incident.breach:
                    progress.stop_before[str(number)] = incident.line or 0
                if incident.breach == "memory" and not session.watchdog.poll():
                    # What the cell hoarded would starve the cells after it.
                    session.usable &= session.watchdog.memory < limits.memory / 2
                if incident.breach == "timeout":
                    progress.next_cell = max(cells) + 1
                if not session.usable or incident.breach == "timeout":
                    fatal = incident
                    break
                if not replayed:
                    progress.incidents.append(incident)
    finally:
        died_first = (
            fatal is not None and fatal.breach == "crash" and session.watchdog.poll() == "crash"
        )
        exit_code = await session.close()
    if fatal:
        if died_first and exit_code == KILLED:  # by the system, which does so for want of memory
            fatal = fatal.model_copy(update={"breach": "memory"})
        progress.incidents.append(fatal)
    progress.streams.append((first_new, bytes(stream)))


def _incident(cell: int, breach: Limit | None, written: bytes, file_size: int) -> Incident | None:
    raised = next(errors_in(written), None)
    if raised and f"[Errno {errno.EFBIG}]" in raised.message:
        message = f"{raised.message[:900]} (the limit is {megabytes(file_size)})"
        raised = raised.model_copy(update={"message": message})
    if not (breach or raised):
        return None
    return Incident(
        cell=cell,
        line=last_line_started(written, cell),
        breach=breach or (raised.breach if raised else None),
        raised=raised,
    )


def _furnish(folder: RunFolder, submission: Submission, text: bytes, source: TextSource) -> None:
    folder.work.mkdir(parents=True)
    folder.sockets.mkdir(mode=0o700)
    folder.evidence.touch(mode=0o600)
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


def _spec(
    folder: RunFolder, cells: list[int], progress: _Progress, order: Order, runs: Runs
) -> RunSpec:
    limits = runs.limits(order)
    return RunSpec(
        connection=new_connection(folder),
        cells=cells,
        stop_before=progress.stop_before,
        text_kind=order.kind,
        text_name=runs.rubric.text.name,
        text_aliases=list(runs.rubric.text.aliases),
        probe=order.probe,
        isolation=runs.isolation,
        hidden=runs.hidden,
        memory=limits.memory,
        file_size=max(limits.file_size, MAX_STREAM_BYTES),
        processes=limits.processes,
        output=limits.output,
        training_seconds=limits.training,
    )
