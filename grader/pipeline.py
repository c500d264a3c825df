"""One way through: hand-in -> submission -> evidence -> findings -> result."""

import logging
from collections.abc import Iterable
from pathlib import Path

from grader import __version__
from grader.corpus import Corpus, find_corpus
from grader.errors import GraderError, RubricError
from grader.examiner import Examiner
from grader.files import one_line
from grader.intake.entries import Unreadable
from grader.intake.hand_ins import HandIn
from grader.intake.submission import Submission, open_submission
from grader.result import Problem, Result
from grader.rubric import Rubric
from grader.scoring import describe_problems, score_checks, total
from grader.wording import fill

log = logging.getLogger("grader")


def grade_hand_in(hand_in: HandIn, examiner: Examiner) -> Result:
    """Always a result, unless the rubric is at fault. Without a grade, its score is null."""
    rubric, corpus = examiner.rubric, examiner.corpus
    ungraded = Result(
        submission=hand_in.id,
        score=None,
        max_score=rubric.max_score,
        title=rubric.title,
        file=one_line(Path(hand_in.label).name),
        students=tuple(
            each.model_copy(
                update={"name": one_line(each.name), "ids": tuple(map(one_line, each.ids))}
            )
            for each in hand_in.students
        ),
        late=hand_in.late,
        text_sha256=corpus.sha256,
        stand_in=corpus.stand_in,
        grader_version=__version__,
    )
    try:
        submission = open_submission(hand_in, rubric.text, rubric.limits)
        judgement = examiner.examine(submission)
        checks = score_checks(judgement, submission.notebook, rubric)
        problems = describe_problems(judgement, submission.notebook, rubric)
    except Unreadable as refusal:
        problem = Problem(
            kind="unreadable",
            message=one_line(fill(rubric.messages[refusal.message], facts=refusal.facts)),
        )
    except RubricError:
        raise
    except Exception as fault:
        if examiner.launcher.closed:
            raise
        log.error(
            "The grader failed on %a", hand_in.id, exc_info=not isinstance(fault, GraderError)
        )
        problem = Problem(
            kind="grader",
            message=one_line(
                fill(
                    rubric.messages["grader_fault"],
                    facts={"detail": f"{type(fault).__name__}: {fault}"[-600:]},
                )
            ),
        )
    else:
        notes = _notes(hand_in, submission, rubric, corpus)
        return ungraded.model_copy(
            update={
                "score": total(checks),
                "checks": checks,
                "problems": problems,
                "file": submission.file,
                "other_notebooks": submission.choice.others if submission.choice else (),
                "notes": notes,
            }
        )
    return ungraded.model_copy(
        update={"problems": (problem,), "notes": _notes(hand_in, None, rubric, corpus)}
    )


def corpus_for(rubric: Rubric, given: Path | None, inputs: Iterable[Path]) -> Corpus:
    def build_stand_in() -> str:
        from grader.judge.loading import load_assignment

        if not (build := load_assignment(rubric).stand_in):
            raise rubric.error(("text", "stand_in_sha256"), "The reference has no stand-in text.")
        return build()

    folders = dict.fromkeys(path if path.is_dir() else path.parent for path in inputs)
    return find_corpus(rubric.text, given, folders, build_stand_in)


def _notes(
    hand_in: HandIn, submission: Submission | None, rubric: Rubric, corpus: Corpus
) -> tuple[str, ...]:
    say, notes = rubric.messages, []
    if submission and (choice := submission.choice):
        facts = {
            "file": submission.file,
            "reason": say[choice.reason],
            "others": ", ".join(choice.others),
        }
        notes.append(fill(say["chosen"], facts=facts))
    if hand_in.superseded:
        names = (label.replace("\\", "/").rpartition("/")[2] for label in hand_in.superseded)
        notes.append(fill(say["superseded"], facts={"others": ", ".join(names)}))
    if submission and corpus.stand_in:
        notes.append(fill(say["stand_in"], facts={}))
    return tuple(map(one_line, notes))
