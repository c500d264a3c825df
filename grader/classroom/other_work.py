"""Tells another assignment's rubric, download or work from this one's."""

from pathlib import Path

from grader.classroom.adoption import points_of
from grader.classroom.options import Options
from grader.classroom.record import ClassRecord, Graded, Store
from grader.errors import UsageError
from grader.intake.kept import Kept
from grader.rubric.schema import Rubric

FEWEST_AT_ONCE = 5
FEWEST_WORSE = 3
MUCH_WORSE = 0.75  # of the earlier score
OR = "Give another assignment its own folder, with --out. If it is the same one, add --regrade."


def refuse_other_rubric(
    record: ClassRecord, rubric: Rubric, options: Options, store: Store
) -> None:
    old, is_known = store.rubric(record.settings), bool(record.settings.rubric.source)
    is_alike = old.title == rubric.title and points_of(old) == points_of(rubric)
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


def refuse_other_download(new: list[Kept], earlier: dict[str, Graded], store: Store) -> None:
    """By what the platform says, before anything is run."""
    new = [each for each in new if each.platform]
    olds = {id_: each.hand_in for id_, each in earlier.items()}
    if sign := _renamed(new, olds) or _renumbered(new, olds) or _all_changed(new, olds):
        raise UsageError(f"This looks like another assignment than {store.out}: {sign}. {OR}")


def refuse_other_term(new: list[Kept], earlier: dict[str, Graded], store: Store) -> None:
    """For a command with another text, on which the whole class would be graded again."""
    if new and not any(each.id in earlier for each in new):
        raise UsageError(f"{store.out} has other students, graded on another text. {OR}")


def _renamed(new: list[Kept], olds: dict[str, Kept]) -> str:
    ours = {each.assignment for each in olds.values()} - {""}
    if not ours:
        return ""
    for name in sorted({each.assignment for each in new} - {""}):
        # In a download of one, Blackboard's title may end in a part of the username.
        if not any(f"{name}_".startswith(f"{it}_") or it.startswith(f"{name}_") for it in ours):
            return f"the platform calls it '{name}', and that one '{min(ours)}'"
    return ""


def _renumbered(new: list[Kept], olds: dict[str, Kept]) -> str:
    """Moodle numbers its participants anew for each assignment. One may be a namesake."""
    names = {student.name for each in olds.values() for student in each.students}
    again = [each for each in new if each.platform == "moodle" and each.students[0].name in names]
    count = sum(each.id not in olds for each in again)
    is_most = count > 1 and 2 * count > len(again)
    return f"{count} students have another participant number" if is_most else ""


def _all_changed(new: list[Kept], olds: dict[str, Kept]) -> str:
    """A download has everyone's latest work, so a second one has some of the first in it."""
    pairs = [(olds[each.id], each) for each in new if each.id in olds and olds[each.id].files]
    is_most = len(pairs) >= FEWEST_AT_ONCE and 2 * len(pairs) > len(olds)
    if not is_most or any(each.digest in (old.digest, *old.former) for old, each in pairs):
        return ""
    return f"all {len(pairs)} students who are in both have other files"


def refuse_worse_work(
    replaced: list[str], earlier: dict[str, Graded], graded: dict[str, Graded], store: Store
) -> None:
    """Where nothing says so beforehand, next week's work still does worse by this week's rubric."""

    def score(each: Graded) -> float:
        """One who was taken out at once has no result."""
        return (store.result(each).score or 0) if each.result else 0

    worse = [
        id_
        for id_ in replaced
        if earlier[id_].basis in ("", graded[id_].basis)
        and score(graded[id_]) < MUCH_WORSE * score(earlier[id_])
    ]
    if len(worse) >= FEWEST_WORSE and 2 * len(worse) > len(replaced):
        raise UsageError(
            f"{len(worse)} of {len(replaced)} new attempts score far below those that they would "
            f"replace in {store.out}, so nothing was changed. {OR}"
        )
