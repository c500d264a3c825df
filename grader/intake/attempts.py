"""Which of one student's files in the bulk downloads make up their last attempt."""

from dataclasses import dataclass

from grader.intake.entries import Entry, Unreadable, zip_entries
from grader.intake.naming import Upload, without_version
from grader.intake.scripts import is_export


@dataclass(frozen=True, eq=False)
class Sent:
    """A file of a bulk download, under the name that its student gave it."""

    upload: Upload
    entry: Entry
    download: int  # which folder or zip it came in


def can_be_graded(entry: Entry, limit: int) -> bool:
    """Unlike a printout, a helper module or a zip of data, which only go with a notebook."""
    if not entry.is_zip:
        return entry.is_notebook(limit) or (entry.suffix == ".py" and is_export(entry.peek(limit)))
    try:
        members = zip_entries(entry, limit)
    except Unreadable:
        members = []
    return not entry.is_output and (
        not members
        or any(each.suffix in (".zip", ".py") or each.is_notebook(limit) for each in members)
    )


def last_attempt(sent: list[Sent], limit: int) -> tuple[Sent, dict[tuple[str, ...], Sent]]:
    """The newest work, and by their paths its files and whatever was added afterwards."""
    work = {each for each in sent if len(sent) == 1 or can_be_graded(each.entry, limit)}
    newest = max(
        (each for each in sent if each in work or not work),
        key=lambda each: (each.upload.attempt, each.download),
    )
    if newest.upload.platform == "canvas":
        # A download holds a student's files side by side. Only versions replace each other.
        last = {
            without_version(each.entry.name) if each in work else each.entry.parts: each
            for each in sorted(sent, key=lambda each: each.upload.attempt)
            if each.download == newest.download
        }
        current = list(last.values())
    else:
        current = [each for each in sent if each.upload.attempt >= newest.upload.attempt]
    kept: dict[tuple[str, ...], Sent] = {}
    for each in sorted(current, key=lambda each: (-each.upload.attempt, -each.download)):
        rival = kept.setdefault(each.entry.parts, each)
        if rival is not each and each in work and rival.entry.peek(limit) != each.entry.peek(limit):
            # Nothing says which is later, so they count as several notebooks, and are flagged.
            kept[f"copy {len(kept)}", *each.entry.parts] = each
    return newest, kept
