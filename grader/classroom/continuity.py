"""Whether a later command is about the same assignment, and a hand-in the same attempt."""

from pathlib import Path

from grader.cache import digest
from grader.classroom.adoption import points_of
from grader.classroom.options import Options
from grader.classroom.other_work import OR
from grader.classroom.record import ClassRecord, Graded, Store
from grader.corpus import Corpus
from grader.errors import UsageError
from grader.intake.entries import PRINTOUTS
from grader.intake.store import Kept
from grader.records.result import Result
from grader.rubric.schema import Rubric


def refuse_to_mix(record: ClassRecord, rubric: Rubric, options: Options, store: Store) -> None:
    old, is_known = store.rubric(record.settings), bool(record.settings.rubric.source)
    is_alike = old.title == rubric.title and _points(old) == _points(rubric)
    if not (is_known or options.rubric or is_alike):
        raise UsageError(
            f"{store.out} was graded by a rubric called '{old.title}', which is not today's "
            "default. Name it with --rubric; from then on it is remembered."
        )
    ours, theirs = set(old.computed_checks), set(rubric.computed_checks)
    same_reference = not is_known or Path(old.reference).name == Path(rubric.reference).name
    mostly_shared = 2 * len(ours & theirs) > min(len(ours), len(theirs))
    if ours != theirs and not (same_reference and mostly_shared):
        raise UsageError(
            f"{store.out} is the record of '{old.title}', and {rubric.path.name} is the rubric of "
            "another assignment. Give that one its own folder, with --out."
        )
    if old.title != rubric.title and old.path != rubric.path and not options.regrade:
        raise UsageError(
            f"{store.out} is the record of '{old.title}', not of '{rubric.title}'. {OR}"
        )


def was_graded_by(result: Result, rubric: Rubric, corpus: Corpus) -> bool:
    """As far as a result from 0.1.1 shows it."""
    same_points = not result.checks or points_of(result) == _points(rubric)
    return same_points and result.text_sha256 == corpus.sha256


def next_attempt(graded: Graded, earlier: Graded | None, result: Result, store: Store) -> Graded:
    """Work that was handed in before has the number that it had then."""
    work, attempts = _work(graded.hand_in), earlier.attempts if earlier else ()
    if earlier and not earlier.hand_in.files and _is_same(earlier, graded.hand_in, result, store):
        attempts = (work,)
    if work not in attempts:
        attempts = (*attempts, work)
    return graded.model_copy(update={"attempts": attempts, "attempt": attempts.index(work) + 1})


def _work(kept: Kept) -> str:
    """A printout that is sent afterwards makes no new attempt."""
    files = [each for each in kept.files if not each.parts[-1].lower().endswith(PRINTOUTS)]
    return digest(sorted(each.sha256 or str(each.size) for each in files or kept.files))[:16]


def _is_same(earlier: Graded, kept: Kept, new: Result, store: Store) -> bool:
    """0.1.1 kept no notebook to compare with, only its name and what was found in it."""

    def found(result: Result) -> object:
        return result.file, [check.id for check in result.checks if not check.lost]

    same_names = {label for label, _ in earlier.fates} == {each.label for each in kept.files}
    names_the_attempt = kept.platform in ("canvas", "blackboard", "brightspace")
    return (same_names and names_the_attempt) or found(store.result(earlier)) == found(new)


def _points(rubric: Rubric) -> list[tuple[str, float, bool]]:
    return [(id_, check.points, check.extra_credit) for id_, check in rubric.checks.items()]
