"""Lays out the folder of one run, and what its kernel is told."""

import re
from contextlib import suppress

from grader.intake.submission import Submission
from grader.kernel.spec import RunFolder, RunSpec, is_own_name
from grader.rubric.schema import TextSource
from grader.run.channels import Channel
from grader.run.runs import Order, Runs

MAX_STREAM_BYTES = 52_000_000
MAX_COPIES = 20


def furnish(folder: RunFolder, submission: Submission, text: str, source: TextSource) -> None:
    data = text.encode()
    folder.work.mkdir(parents=True)
    folder.sockets.mkdir(mode=0o700)
    folder.evidence.touch(mode=0o600)
    folder.journal.touch(mode=0o600)
    folder.text.write_bytes(data)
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
                path.write_bytes(data if content is None else content)


def spec_for(
    submission: Submission,
    order: Order,
    runs: Runs,
    channel: Channel,
    cells: list[int],
    skipped: dict[str, list[int]],
) -> RunSpec:
    limits, text = runs.limits(order), runs.rubric.text
    words = set(re.findall(r"[\w.-]+", re.sub("#.*", "", submission.source)))
    return RunSpec(
        connection=channel.connection,
        cells=cells,
        skipped=skipped,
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
        forecast_seconds=limits.cell_timeout if order.forecasts else None,
    )
