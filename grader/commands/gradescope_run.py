"""What `run_autograder` runs: `python -m grader.commands.gradescope_run /autograder`."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from grader import machine
from grader.commands.console import run_command, say
from grader.errors import GraderError
from grader.files import write_atomically
from grader.intake.entries import Entry, folder_entries
from grader.intake.hand_in import HandIn, plain
from grader.kernel.spec import Isolation
from grader.pipeline import Pipeline, corpus_for
from grader.platforms.gradescope import OWN_MEMORY, SETTINGS, to_results, with_late_penalty
from grader.records.result import Result
from grader.report.pages import Pages
from grader.rubric.loading import load_rubric
from grader.rubric.schema import Rubric
from grader.run.isolation import why_no_sandbox
from grader.run.launcher import Launcher

MAIN_SHARE, CELL_SHARE, DEADLINE_SHARE = 0.7, 0.4, 0.9  # of the time that the platform gives
WARM_UP = b"import torch, pandas, seaborn, matplotlib.pyplot\n"


def run(root: Path) -> int:
    started, container = time.monotonic(), machine.memory()
    entries = tuple(folder_entries(root / "submission", own=True))
    hand_in = HandIn(id="submission", label="The submission", entries=entries)
    rubric, result = _grade(root / "source", hand_in, private=root)
    with suppress(OSError, ValueError):
        result = with_late_penalty(
            result, rubric, json.loads((root / "submission_metadata.json").read_bytes())
        )
    results = to_results(result, rubric, Pages(rubric), time.monotonic() - started, container)
    say("\n".join(results["extra_data"]["for_staff"]))  # only staff see this output
    write_atomically(
        root / "results" / "results.json", json.dumps(results, indent=1, allow_nan=False)
    )
    return 0


def warm_up(source: Path) -> int:
    script = Entry(("warm_up.py",), "warm_up.py", len(WARM_UP), lambda: WARM_UP)
    rubric, result = _grade(source, plain("warm_up", script.label, script), private=source)
    if result.problems:
        raise GraderError(result.problems[0].message)
    to_results(result, rubric, Pages(rubric), 0)  # which tries the instructor's templates
    return 0


def _grade(source: Path, hand_in: HandIn, private: Path) -> tuple[Rubric, Result]:
    seconds = json.loads((source / SETTINGS).read_bytes())["seconds"]
    deadline = time.monotonic() + DEADLINE_SHARE * seconds
    rubric = load_rubric(source / "assignment" / "rubric.yaml")
    limits = rubric.limits
    # Doubled, since time goes by the clock here, on half a core.
    fitted = rubric.with_limits(
        cell_timeout=min(limits.cell_timeout * 2, round(CELL_SHARE * seconds)),
        timeout=min(limits.timeout * 2, round(MAIN_SHARE * seconds)),
        memory=min(limits.memory, max(OWN_MEMORY // 2, machine.memory() - OWN_MEMORY)),
    )
    corpus = corpus_for(rubric, source / "assignment" / "text", [])
    with Launcher() as launcher:
        pipeline = Pipeline(
            fitted, corpus, launcher, _isolation(), private=(private,), deadline=deadline
        )
        return rubric, pipeline.grade(hand_in)


def _isolation() -> Isolation:
    if not (reason := why_no_sandbox()):
        return "landlock"
    if os.geteuid():
        raise GraderError(f"Notebooks cannot be isolated: {reason}, and this is not root.")
    return "user"


if __name__ == "__main__":
    run_command(lambda: (warm_up if sys.argv[1] == "--warm-up" else run)(Path(sys.argv[-1])))
