"""What a command tells the instructor about the class that it has changed."""

from collections.abc import Iterator

from grader.cache import file_state
from grader.classroom.record import Graded, Settings, Store
from grader.classroom.roll import Roll
from grader.classroom.rows import Row
from grader.classroom.standing import EARLIER_DECISION
from grader.classroom.state import State
from grader.intake.kept import Merged
from grader.report.phrases import listed, points


def on_changes(
    merged: Merged, earlier: dict[str, Graded], before: dict[str, Row], rows: list[Row]
) -> list[str]:
    def score(row: Row) -> str:
        return "no score" if row.score is None else points(row.score)

    again = [*merged.replaced, *merged.unchanged, *merged.older]
    cases = {
        "Added": [*merged.added, *(id_ for id_ in again if earlier[id_].removed)],
        "New attempts": [id_ for id_ in merged.replaced if earlier[id_].hand_in.files],
        "Older than the attempt that is there, which stays": merged.older,
        "Scores that changed": [
            f"{row.id} from {score(before[row.id])} to {score(row)}"
            for row in rows
            if row.id in before and row.score != before[row.id].score
        ],
        "No longer in the class": sorted(before.keys() - {row.id for row in rows}),
    }
    return [f"{case} ({len(ids)}): {listed(ids)}" for case, ids in cases.items() if ids]


def on_old_times(merged: Merged, roll: Roll) -> list[str]:
    """For a command that brings new attempts, but no new worksheet or roster."""
    timeless = {each.id for each in roll.hand_ins if not each.time} & roll.lateness.by_id.keys()
    if not (roll.rubric.late and (ids := [id_ for id_ in merged.replaced if id_ in timeless])):
        return []
    return [f"Still timed by their earlier attempt, until you name a new export: {listed(ids)}"]


def on_overrides(state: State) -> list[str]:
    rows = state.overview.rows
    applied = sum(len(row.decided) for row in rows)
    notes = [f"Overrides: {applied} applied."] if applied else []
    waiting = [
        f"{row.id} (now attempt {state.roll.attempt(row.id)})"
        for row in rows
        if EARLIER_DECISION in row.flags
    ]
    if waiting:
        notes += [
            f"Overrides for an earlier attempt were not applied: {listed(waiting)}",
            "  Decide again in `grade-admin review`, or put the number in an `attempt` column.",
        ]
    return notes


def on_remembered_files(settings: Settings, store: Store) -> Iterator[str]:
    followed = [("--overrides", each) for each in settings.overrides]
    followed += [("--rubric", settings.rubric)] if settings.rubric.from_out else []
    for option, copy in followed:
        match store.originals(copy):
            case []:
                way_out = (
                    "" if option == "--rubric" else " To do without it, name it with --remove."
                )
                yield f"{store.out / copy.source} is gone, so the folder's copy was used.{way_out}"
            case [first, second]:
                yield f"{first} was used. If you mean {second}, name it with {option}."
    for option, kept in (("--roster", settings.roster), ("--gradebook", settings.gradebook)):
        there = store.originals(kept) if kept else []
        if kept and there and file_state(str(there[-1])) != kept.sha256:
            yield f"{there[-1]} has changed. Name it with {option} to use it as it is now."
