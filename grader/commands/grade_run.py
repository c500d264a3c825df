"""What `grade` does: check every input first, grade in parallel, then write the class's files."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import SimpleNamespace
from typing import TypeVar

from tqdm import tqdm

from grader import machine
from grader.classroom import overrides as overriding
from grader.classroom.gradebook import read_gradebook
from grader.classroom.overview import Row, row_of, survey
from grader.classroom.roster import match, read_people
from grader.classroom.tables import grades_csv, inputs_csv
from grader.commands.console import say
from grader.errors import UsageError
from grader.files import write_atomically
from grader.intake.hand_ins import HandIn, collect
from grader.pipeline import Pipeline, corpus_for
from grader.platforms import ci
from grader.records.result import Result
from grader.report.pages import Pages
from grader.report.view import outline
from grader.rubric.loading import load_rubric
from grader.run.isolation import choose_isolation
from grader.run.launcher import Launcher

T = TypeVar("T")


def grade_all(options: SimpleNamespace, launcher: Launcher) -> int:
    out = options.out
    rubric = load_rubric(options.rubric).with_limits(
        cell_timeout=options.cell_timeout, timeout=options.timeout, memory=options.memory
    )
    isolation = choose_isolation(options.trust)
    if any(path.resolve() == out.resolve() for path in options.paths):
        raise UsageError("--out must be another folder than the one that is graded.")
    intake = collect(options.paths, rubric.limits.upload, out)
    hand_ins = intake.hand_ins
    single = len(hand_ins) == 1
    is_class = (
        not single
        or any(path.is_dir() for path in options.paths)
        or bool(hand_ins[0].students or options.roster or options.gradebook)
    )
    gradebook = (
        read_gradebook(options.gradebook, options.column, rubric) if options.gradebook else None
    )
    people = (
        read_people(options.roster)[1] if options.roster else gradebook.people if gradebook else []
    )
    roster = match(people, hand_ins)
    overrides_path = overriding.overrides_file(options.overrides, out)
    overrides = (
        overriding.read_overrides(
            overrides_path, hand_ins, roster, rubric, is_class or bool(options.overrides)
        )
        if overrides_path
        else {}
    )
    corpus = corpus_for(rubric, options.corpus, options.paths)
    if options.overrides:
        overriding.remember(options.overrides, out)

    jobs = options.jobs or machine.default_jobs(rubric.limits.memory)
    pages, suites = Pages(rubric), []
    only: list[Result] = []
    pipeline = Pipeline(
        rubric,
        corpus,
        launcher,
        isolation,
        cache=out / ".cache",
        private=(out, *options.paths[:100]),
        jobs=jobs,
        many=not single,
    )

    def grade_one(hand_in: HandIn) -> Row:
        result = overriding.apply_overrides(pipeline.grade(hand_in), overrides.get(hand_in.id, {}))
        pages.write(result, out)
        if options.junit:
            suites.append(ci.junit_suite(result, pages))
        if single:
            only.append(result)
        return row_of(result)

    rows = _in_parallel(grade_one, hand_ins, jobs, launcher)

    overview = survey(rows, hand_ins, people, roster, rubric)
    lines = [pages.terminal(only[0]) if single else pages.render("class.txt.j2", overview=overview)]
    if single:
        lines.append(f"Report: {out / rows[0].id / 'report.html'}")
    if is_class:
        write_atomically(out / "grades.csv", grades_csv(overview, rubric))
        write_atomically(out / "inputs.csv", inputs_csv(overview, intake))
        write_atomically(out / "index.html", pages.render("index.html.j2", overview=overview))
        lines.append(f"Class: {out / 'index.html'} and {out / 'grades.csv'}")
        if intake.ignored:
            lines.append(f"Files that are no submission: {len(intake.ignored)}, in inputs.csv.")
    elif (out / "grades.csv").exists():
        lines.append(f"{out / 'grades.csv'} is as it was. Grade the whole class to update it.")
    if corpus.stand_in and not single:
        lines.append("Graded on the stand-in text, which has the course text's checkpoints.")
    if overrides:
        lines.append(
            f"Overrides: {sum(map(len, overrides.values()))} applied from {overrides_path}"
        )
    if gradebook:
        lines += gradebook.fill(
            hand_ins,
            {row.id: row.score for row in rows},
            rubric,
            not options.no_cap,
            out / "gradebook.csv",
        )
    elif is_class and (out / "gradebook.csv").exists():
        lines.append(f"{out / 'gradebook.csv'} is from an earlier run. --gradebook updates it.")
    if options.junit:
        write_atomically(options.junit, ci.junit_document(suites))
    if options.summary:
        markdown = (
            pages.render("summary.md.j2", result=only[0], outline=outline(only[0]))
            if single
            else pages.render("class.md.j2", overview=overview)
        )
        ci.append_summary(options.summary, markdown)
    if isolation == "none":
        lines.append("Notebooks ran without isolation (--trust).")
    say("\n".join(lines))
    return _exit_status(rows, options.fail_under)


def _in_parallel(
    work: Callable[[HandIn], T], hand_ins: list[HandIn], jobs: int, launcher: Launcher
) -> list[T]:
    pool = ThreadPoolExecutor(jobs + jobs // 2)  # no core idles while some wait for the judge
    try:
        futures = [pool.submit(work, hand_in) for hand_in in hand_ins]
        with tqdm(
            total=len(futures),
            disable=len(futures) == 1 or not sys.stderr.isatty(),
            bar_format="{n} of {total} |{bar}| {remaining} left",
            # The pace is that of the last few, since those from the cache take no time.
            smoothing=0.1,
            miniters=1,
            leave=False,
        ) as bar:
            for future in as_completed(futures):
                future.result()
                bar.update()
        return [future.result() for future in futures]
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
