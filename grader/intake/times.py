"""Times as the learning platforms write them."""

import re
from datetime import datetime

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
CLOCK = re.compile(r"\b(\d{4})\D{1,6}(\d\d?)[:_]?(\d\d)(?::\d\d)?\s*([ap]m)?\b")


def read_time(written: str) -> datetime | None:
    """`Mar 29, 2018 105 PM`, `Thursday, 29 March 2018, 13:05` or ISO 8601.

    None in another language, and for `03/04/2018`, which could be either day.
    """
    text = written.lower().replace(".", "")
    try:
        if re.match(r"\d{4}-\d\d-\d\d[ T]\d", written):
            return datetime.fromisoformat(re.sub(r" (?=Z|[+-]\d)", "", written))
        if not (clock := CLOCK.search(text)):
            return None
        date = text[: clock.start()]
        words = re.findall(r"[^\W\d]{3,}", date)
        [month] = [at for at, name in enumerate(MONTHS, 1) if any(map(name.startswith, words))]
        [day] = re.findall(r"\d+", date)
        hour = int(clock[2]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[2])
        return datetime(int(clock[1]), month, int(day), hour, int(clock[3]))
    except (ValueError, OverflowError):
        return None
