"""Times as the learning platforms write them."""

import re
from datetime import datetime

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
CLOCK = re.compile(r"\b(\d{4})\D{1,6}(\d\d?)[:_]?(\d\d)(?::\d\d)?\s*([ap]m)?\b")
# As a spreadsheet saves an ISO time again.
IN_NUMBERS = re.compile(
    r"(\d{1,4})([./])(\d\d?)\2(\d{1,4}),? +(\d\d?):(\d\d)(?::\d\d)? ?([ap]m)?", re.I
)


def read_time(written: str) -> datetime | None:
    """`Mar 29, 2018 105 PM`, `Thursday, 29 March 2018, 13:05` or ISO 8601.

    None in another language, and for `03/04/2018`, which could be either day.
    """
    text = written.lower().replace(".", "")
    try:
        if re.match(r"\d{4}-\d\d-\d\d[ T]\d", written):
            return datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", written))
        if numbers := IN_NUMBERS.fullmatch(written):
            return _from_numbers(numbers)
        if not (clock := CLOCK.search(text)):
            return None
        date = text[: clock.start()]
        words = re.findall(r"[^\W\d]{3,}", date)
        [month] = [at for at, name in enumerate(MONTHS, 1) if any(map(name.startswith, words))]
        [day] = re.findall(r"\d+", date)
        return datetime(int(clock[1]), month, int(day), *_clock(*clock.groups()[1:]))
    except (ValueError, OverflowError):
        return None


def _from_numbers(found: re.Match[str]) -> datetime | None:
    first, middle, last = map(int, found.group(1, 3, 4))
    clock = _clock(*found.groups()[4:])
    if first > 1000:
        return datetime(first, middle, last, *clock)
    day_first = found[2] == "." or first > 12 or first == middle
    if last < 1000 or not (day_first or middle > 12):
        return None
    day, month = (first, middle) if day_first else (middle, first)
    return datetime(last, month, day, *clock)


def _clock(hour: str, minute: str, half: str | None) -> tuple[int, int]:
    if not half:
        return int(hour), int(minute)
    return int(hour) % 12 + (12 if half.lower() == "pm" else 0), int(minute)
