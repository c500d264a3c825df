"""The command line."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from benchmarks.environment import PEERS

NEEDS = {
    "solution": "solution",
    "one-job": "solution",
    "class": "solution",
    "slow": "slow",
    "mixed": "mixed",
    "public": "public",
}


def parse() -> Namespace:
    parser = ArgumentParser(
        prog="python -m benchmarks",
        description="Time the grader beside nbgrader and otter-grader, on Linux, with no network.",
        epilog="The peers have no sandbox: give only notebooks that you trust with your files.",
    )
    add = parser.add_argument
    add("--corpus", type=existing, required=True, metavar="FILE", help="the text")
    add(
        "--solution", type=existing, metavar="FILE", help="for the rows solution, one-job and class"
    )
    add("--slow", type=existing, metavar="FILE", help="a notebook that counts pairs in a loop")
    add("--mixed", type=existing, nargs="+", metavar="DIR", help="folders of different notebooks")
    add("--public", type=existing, metavar="DIR", help="notebooks for the rubric `names`")
    add("--names", type=existing, metavar="FILE", help="the text of those")
    add("--earlier", type=existing, metavar="FILE", help="an earlier release's `grade`, for those")
    add("--rows", nargs="+", choices=NEEDS, help="default: all whose files are given, but one-job")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="default: both")
    for flag, default, meaning in (
        ("--repeats", 3, "timed runs of each tool on one notebook"),
        ("--class-repeats", 1, "timed runs of each tool on a class"),
        ("--class-size", 20, "copies of the solution"),
        ("--mixed-size", 60, "most notebooks in the mixed class, and in the public one"),
        ("--timeout", 3600, "seconds for one run of one tool"),
    ):
        add(flag, type=positive, default=default, metavar="N", help=f"{meaning} ({default})")
    add("--offline", action="store_true", help=SUPPRESS)  # set by the restart under unshare
    options = parser.parse_args()
    options.peers = list(dict.fromkeys(options.peers))
    given = [row for row, need in NEEDS.items() if getattr(options, need) and row != "one-job"]
    options.rows = options.rows or given or ["solution"]
    if options.public and not options.names:
        parser.error("--public needs --names")
    for row in options.rows:
        if not getattr(options, NEEDS[row]):
            parser.error(f"the row '{row}' needs --{NEEDS[row]}; or leave it out with --rows")
    return options


def existing(value: str) -> Path:
    if not Path(value).exists():
        raise ArgumentTypeError(f"{value} does not exist")
    return Path(value).resolve()


def positive(value: str) -> int:
    if int(value) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(value)
