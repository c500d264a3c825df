"""What `grade-admin explain` does."""

from dataclasses import dataclass
from pathlib import Path

from grader import machine
from grader.classroom.options import Options, text_for
from grader.classroom.record import Store
from grader.commands.console import say
from grader.corpus import Corpus
from grader.errors import UsageError, did_you_mean
from grader.intake.collecting import one_hand_in
from grader.intake.hand_in import HandIn
from grader.intake.kept import restore
from grader.pipeline import Pipeline, corpus_for
from grader.report.pages import Pages
from grader.rubric.loading import load_rubric
from grader.rubric.schema import Rubric
from grader.run.isolation import choose_isolation
from grader.run.launcher import Launcher


@dataclass(frozen=True)
class Subject:
    hand_in: HandIn
    rubric: Rubric
    corpus: Corpus
    private: Path
    cache: Path | None = None


def _subject(path: Path, rubric_name: str | None, corpus: Path | None, trust: bool) -> Subject:
    if not (path / "result.json").is_file():
        rubric = load_rubric(rubric_name)
        return Subject(one_hand_in(path, trust), rubric, corpus_for(rubric, corpus, [path]), path)
    out, id_ = path.resolve().parent, path.resolve().name
    record = (store := Store(out)).read()
    if not (record and id_ in record.graded and record.graded[id_].hand_in.files):
        raise UsageError(f"{out} keeps no notebook for {id_}. Name the notebook itself.")
    rubric = load_rubric(rubric_name) if rubric_name else store.rubric(record.settings)
    text = text_for(Options([], out, corpus=corpus), record.settings, rubric, store)
    hand_in = restore(record.graded[id_].hand_in, store.copies)
    return Subject(hand_in, rubric, text, out, out / ".cache")


def explain(
    launcher: Launcher,
    notebook: Path,
    check_id: str | None,
    everything: bool,
    rubric_name: str | None,
    corpus: Path | None,
    trust: bool,
) -> int:
    subject = _subject(notebook, rubric_name, corpus, trust)
    rubric = subject.rubric
    if check_id and check_id not in rubric.checks:
        raise UsageError(f"There is no check '{check_id}'.{did_you_mean(check_id, rubric.checks)}")
    pipeline = Pipeline(
        rubric,
        subject.corpus,
        launcher,
        choose_isolation(trust),
        cache=subject.cache,
        private=[subject.private],
        jobs=machine.default_jobs(rubric.limits.memory),
    )
    result, account = pipeline.explain(subject.hand_in)
    pages = Pages(rubric)
    if not account:
        say(pages.terminal(result))
        return 2
    checks = [each for each in result.checks if check_id in (None, each.id)]
    values = {"result": result, "checks": checks, "account": account, "everything": everything}
    say(pages.render("explain.txt.j2", **values))
    return 0
