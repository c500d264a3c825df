"""How late each hand-in is, and what that costs."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from grader.classroom.matching import Matches, Owners, members_of, students_of
from grader.classroom.roster import Person
from grader.errors import UsageError
from grader.intake.hand_in import HandIn
from grader.intake.times import read_time
from grader.records.result import Adjustment, Result
from grader.report.phrases import listed
from grader.rubric.schema import LatePolicy, Rubric
from grader.rubric.wording import fill

# As the Status cell of Moodle's worksheet says it.
LATE_BY = re.compile(r"((?:\d{1,4} (?:year|day|hour|min|sec)s? ){1,2})late\b")
EXTENDED = re.compile(r"Extension granted until:? (.{0,60})")
SECONDS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}

NO_DUE_DATE = "The rubric's `late` has no `due`, so nothing was taken off for"
ONLY_A_MARK = "Marked as late, but with no time, so nothing was taken off for"
NO_TIME = "No time of hand-in is given, or none that can be read, so nothing was taken off for"
UNREADABLE_DUE = "A due date of their own cannot be read, so nothing was taken off for"


@dataclass
class Lateness:
    by_id: dict[str, timedelta] = field(default_factory=dict)  # where it is known
    notes: list[str] = field(default_factory=list)


def penalised(result: Result, rubric: Rubric, late_by: timedelta | None) -> Result:
    policy = rubric.late
    if late_by is None or late_by <= timedelta(minutes=policy.grace_minutes if policy else 0):
        return result
    if not policy or result.score is None:
        return result.replace(late=True)
    days = math.ceil(late_by / timedelta(days=1))
    percent = min(policy.max_percent, days * policy.percent_per_day)
    comment = fill(rubric.messages["late"], facts={"days": days, "percent": f"{percent:g}"})
    change = Adjustment(
        before=result.score,
        after=round(result.score * (1 - percent / 100), 2),
        comment=comment,
        kind="late",
    )
    return result.replace(score=change.after, late=True, adjustments=(*result.adjustments, change))


def lateness(hand_ins: list[HandIn], matches: list[Matches], rubric: Rubric) -> Lateness:
    """A group has the latest due date of any member. What is unclear costs nothing, and is said."""
    members = members_of(*matches)
    policy = rubric.late or LatePolicy(percent_per_day=0)
    extended, strangers = _extensions(policy, hand_ins, members)
    found, unclear = Lateness(), defaultdict(list)
    for hand_in in hand_ins:
        late_by = _late_by(hand_in, members[hand_in.id], extended.get(hand_in.id, []), policy)
        if isinstance(late_by, timedelta):
            found.by_id[hand_in.id] = late_by
        elif late_by:
            unclear[late_by].append(hand_in.id)
    # Where students check their own work, there is no deadline to speak of.
    is_class = len(hand_ins) > 1 or any(each.students or members[each.id] for each in hand_ins)
    if not (rubric.late and is_class):
        return found
    grace = timedelta(minutes=policy.grace_minutes)
    if late := [id_ for id_, late_by in found.by_id.items() if late_by > grace]:
        found.notes.append(f"Late, with a penalty: {listed(late)}")
    if policy.due and policy.timezone:
        found.notes.append(
            f"Due {policy.due:%Y-%m-%d %H:%M%z}. Times are read as {policy.timezone}."
        )
    found.notes += [f"{reason}: {listed(ids)}" for reason, ids in unclear.items()]
    if strangers:
        found.notes.append(f"These extensions fit no hand-in: {listed(strangers)}")
    return found


def _late_by(
    hand_in: HandIn, people: list[Person], extensions: list[datetime], policy: LatePolicy
) -> timedelta | str:
    """Or why that is not known. Nothing where the platform shows that it was on time."""

    def cells(detail: str) -> list[str]:
        return [cell for person in people if (cell := _cell(person, detail))]

    in_status = [found[1] for cell in cells("status") if (found := EXTENDED.search(cell))]
    own_dates = [*extensions, *map(read_time, cells("due") + in_status)]
    time = hand_in.time or next(filter(None, map(read_time, cells("handed_in"))), None)
    counts = map(_reported, cells("status") + cells("lateness"))
    reported = min((count for count in counts if count is not None), default=None)
    # The platform's count knows nothing of an extension that the rubric or a roster gives.
    is_extended = bool(extensions) or any(map(_has_only_a_due_date, people))
    if policy.due and policy.timezone and (time or (reported is not None and is_extended)):
        if None in own_dates:
            return UNREADABLE_DUE
        zone = ZoneInfo(policy.timezone)
        due = max(_local(each, zone) for each in (policy.due, *own_dates) if each)
        handed_in = time or _local(policy.due, zone) + (reported or timedelta())
        # Work that is due at 23:59 may come in until that minute ends.
        return _local(handed_in, zone).replace(second=0, microsecond=0) - due
    if reported is not None:
        return NO_DUE_DATE if is_extended else reported
    if hand_in.late:
        return ONLY_A_MARK
    is_submitted = any(cell.startswith("Submitted") for cell in cells("status"))
    if hand_in.platform == "canvas" or is_submitted:
        return ""
    return NO_DUE_DATE if time else NO_TIME


def _cell(person: Person, detail: str) -> str:
    return person.details.get(detail, "").strip("- ")


def _has_only_a_due_date(person: Person) -> bool:
    """A row that also says how late the work is comes from the platform, with its due date."""
    counts = [_reported(_cell(person, detail)) for detail in ("status", "lateness")]
    return bool(_cell(person, "due")) and counts == [None, None]


def _local(time: datetime, zone: ZoneInfo) -> datetime:
    """By the course's clock, so that a day stays a day when the clocks change."""
    return time.astimezone(zone).replace(tzinfo=None) if time.tzinfo else time


def _reported(cell: str) -> timedelta | None:
    """The platform's own count, from Moodle's `2 days 3 hours late` or Gradescope's `51:00:00`."""
    if clock := re.fullmatch(r"(\d{1,5}):(\d\d):(\d\d)", cell):
        return timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=int(clock[3]))
    if not (found := LATE_BY.search(cell)):
        return None
    amounts = re.findall(r"(\d+) ([a-z]+?)s? ", found[1])
    return timedelta(seconds=sum(int(amount) * SECONDS[unit] for amount, unit in amounts))


def _extensions(
    policy: LatePolicy, hand_ins: list[HandIn], members: dict[str, list[Person]]
) -> tuple[dict[str, list[datetime]], list[str]]:
    """The rubric's extensions by submission id, and the names in it that fit nobody."""
    if not policy.extensions:
        return {}, []
    extended, strangers = defaultdict(list), []
    owners = Owners((each.id, each.students + students_of(members[each.id])) for each in hand_ins)
    for name, due in policy.extensions.items():
        match sorted(owners.of(name)):
            case []:
                strangers.append(name)
            case [id_]:
                extended[id_].append(due)
            case several:
                raise UsageError(
                    f"The extension for '{name}' could be for any of {listed(several)}. Use one "
                    "of these ids."
                )
    return extended, strangers
