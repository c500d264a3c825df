"""What `grade-admin serve` does: check students' notebooks over the network."""

import json
import sys
import tempfile
import threading
from pathlib import Path

from grader import machine
from grader.commands.console import say
from grader.errors import GraderError, UsageError
from grader.intake.collecting import one_hand_in
from grader.pipeline import Pipeline, corpus_for
from grader.records.result import Result
from grader.rubric.loading import load_rubric
from grader.run.isolation import choose_isolation, why_no_sandbox
from grader.run.launcher import Launcher
from grader.run.runs import stopped_by
from grader.web import site
from grader.web.checking import Checker, Grade
from grader.web.queue import Bounds, Queue
from grader.web.students import server_settings, students_app

WARM_UP = "import matplotlib.pyplot, numpy, pandas, torch"


def serve(
    rubric: str | None,
    corpus: Path | None,
    host: str,
    port: int,
    url: str | None,
    proxy: str | None,
    token_file: Path | None,
    jobs: int | None,
    max_upload: int,
    queue: int,
    rate: int,
    patience: float,
) -> None:
    if reason := why_no_sandbox():
        raise UsageError(f"The server runs strangers' code, and cannot isolate it here: {reason}.")
    rules = load_rubric(rubric)
    text = corpus_for(rules, corpus, [Path(), rules.path.parent])
    token = site.token_in(token_file)
    bounds = Bounds(
        jobs or max(2, machine.default_jobs(rules.limits.memory)), queue, rate, patience
    )
    largest = min(max_upload, rules.limits.upload)
    settings = server_settings(bounds, largest)
    if url or proxy:
        settings |= {"trusted_proxy": proxy or site.LOOPBACK}
        settings |= {"trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"}}

    def announce(address: str) -> None:
        _warm_up(grade, Path(uploads))
        if not site.is_loopback(host) and not url:
            say(
                "Warning: with no TLS proxy, the link and the notebooks travel in clear.",
                sys.stderr,
            )
        say(f"{url or address}?token={token}")

    def grade(path: Path, stop: threading.Event) -> Result:
        with stopped_by(stop):
            return pipeline.grade(one_hand_in(path))

    with tempfile.TemporaryDirectory(prefix="grader-uploads-") as uploads, Launcher() as launcher:
        private = [Path(uploads), *filter(None, [token_file])]
        # A notebook has two runs at once, and none may wait for another notebook's endless loop.
        runs = 2 * bounds.slots
        pipeline = Pipeline(
            rules, text, launcher, choose_isolation(False), private=private, jobs=runs, many=True
        )
        checker = Checker(grade, rules, Queue(bounds), Path(uploads))
        app = students_app(checker, token, largest, host, url)
        site.serve(app, announce, host, port, **settings)


def _warm_up(grade: Grade, folder: Path) -> None:
    """It also finds a wrong rubric or a broken sandbox before any student does."""
    path = folder / "warm_up.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": WARM_UP}]}))
    result = grade(path, threading.Event())
    path.unlink()
    if result.score is None:
        raise GraderError(f"A trial notebook was not graded. {result.problems[0].message}")
