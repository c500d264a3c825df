"""What `grade` does: check every input first, grade in parallel, then write the class's files."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import fields
from types import SimpleNamespace

from tqdm import tqdm

from grader import machine
from grader.classroom.folder import ClassFolder
from grader.classroom.guards import refuse_as_junit, refuse_as_summary
from grader.classroom.options import Options
from grader.classroom.rows import Row
from grader.classroom.update import Update, updating
from grader.commands.console import say
from grader.files import write_atomically
from grader.intake.hand_in import HandIn
from grader.kernel.spec import Isolation
from grader.pipeline import Pipeline
from grader.platforms import ci
from grader.run.isolation import choose_isolation
from grader.run.launcher import Launcher

LIMITS = ("cell_timeout", "timeout", "memory")


def grade_all(given: SimpleNamespace, launcher: Launcher) -> int:
    given.paths, given.limits = list(given.paths), {name: getattr(given, name) for name in LIMITS}
    options = Options(**{each.name: getattr(given, each.name) for each in fields(Options)})
    if given.junit:
        refuse_as_junit(given.junit, options)
    if given.summary:
        refuse_as_summary(given.summary, options, given.junit)
    isolation = choose_isolation(options.trust)
    with updating(options, lambda text: say(text, sys.stderr)) as update:
        grade_pending(update, launcher, isolation, given.jobs)
        folder, notes = update.commit()

    # The exit status and CI's files are about what this command named.
    named = set(update.named)
    rows = [row for row in folder.rows() if row.id in named or not named]
    lines = [*_summary(update, folder), *notes]
    if isolation == "none":
        lines.append("Notebooks ran without isolation (--trust).")
    say("\n".join(lines))  # first, since what changed is said only once
    pages = folder.pages
    if given.junit:
        suites = [ci.junit_suite(folder.result(row.id), pages) for row in rows]
        write_atomically(given.junit, ci.junit_document(suites))
    if given.summary:
        markdown = (
            pages.summary(folder.result(rows[0].id))
            if len(named) == len(rows) == 1
            else pages.render("class.md.j2", overview=folder.overview())
        )
        ci.append_summary(given.summary, markdown)
    return _exit_status(rows, given.fail_under)


def grade_pending(
    update: Update, launcher: Launcher, isolation: Isolation, jobs: int | None = None
) -> None:
    hand_ins, options = update.to_grade(), update.options
    jobs = jobs or machine.default_jobs(update.rubric.limits.memory)
    pipeline = Pipeline(
        update.rubric,
        update.corpus,
        launcher,
        isolation,
        cache=options.out / ".cache",
        private=(options.out, *options.paths[:100]),
        jobs=jobs,
        many=len(hand_ins) > 1,
    )
    update.pages.warm_up()
    _in_parallel(lambda hand_in: update.take(pipeline.grade(hand_in)), hand_ins, jobs, launcher)


def _summary(update: Update, folder: ClassFolder) -> list[str]:
    out, pages = folder.out, folder.pages
    if len(update.named) == 1 and update.named[0] in update.record.present:
        [id_] = update.named
        lines = [pages.terminal(folder.result(id_)), f"Report: {out / id_ / 'report.html'}"]
        lines += [f"{doubt}." for doubt in update.record.graded[id_].hand_in.doubts]
    else:
        lines = [pages.render("class.txt.j2", overview=folder.overview())]
        if update.corpus.stand_in:
            lines.append("Graded on the stand-in text, which has the course text's checkpoints.")
    if update.has_class_files:
        lines.append(f"Class: {out / 'index.html'} and {out / 'grades.csv'}")
        if ignored := update.intake.ignored:
            lines.append(f"Files that are no submission: {len(ignored)}, in inputs.csv.")
    return lines


def _in_parallel(
    work: Callable[[HandIn], None], hand_ins: list[HandIn], jobs: int, launcher: Launcher
) -> None:
    pool = ThreadPoolExecutor(jobs + jobs // 2)  # no core idles while some wait for the judge
    try:
        futures = [pool.submit(work, hand_in) for hand_in in hand_ins]
        with tqdm(
            total=len(futures),
            disable=len(futures) <= 1 or not sys.stderr.isatty(),
            bar_format="{n} of {total} |{bar}| {remaining} left",
            # The pace is that of the last few, since those from the cache take no time.
            smoothing=0.1,
            miniters=1,
            leave=False,
        ) as bar:
            for future in as_completed(futures):
                future.result()
                bar.update()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        launcher.close()  # which ends the jobs that are still running
        pool.shutdown()


def _exit_status(rows: list[Row], fail_under: float | None) -> int:
    if any("grader" in row.flags for row in rows):
        return 3
    if any(row.score is None for row in rows):
        return 2
    return int(fail_under is not None and any((row.score or 0) < fail_under for row in rows))
