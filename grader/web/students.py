"""The routes of `grade-admin serve`: one page, and one upload in several forms of reply."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import IO, Any

from flask import Flask, abort, request
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.wrappers import Response

from grader.intake.entries import megabytes
from grader.records.result import Result
from grader.report.pages import Pages
from grader.web.checking import Checker, Steps
from grader.web.queue import Bounds, TryAgain
from grader.web.replies import TYPES, reply
from grader.web.site import LOOPBACK, in_plain_text, new_app

FORM_BYTES = 2_000  # that a form adds to its file
ONE_FILE = "Send one notebook, as in: curl -F file=@notebook.ipynb LINK"


def students_app(
    checker: Checker,
    token: str,
    largest_upload: int,
    host: str = LOOPBACK,
    public_url: str | None = None,
) -> Flask:
    # No cookie: the address bar keeps the link that students bookmark and give to curl.
    app = new_app(token, cookie=False, host=host, public_url=public_url)
    app.config.update(MAX_CONTENT_LENGTH=largest_upload + FORM_BYTES, MAX_FORM_PARTS=10)
    pages = Pages(checker.rubric)
    too_large = (
        f"The file is larger than the {megabytes(largest_upload)} that this server takes. "
        "Clear the notebook's outputs, save it, and send it again."
    )

    @app.get("/")
    def page() -> str:
        return pages.render(
            "serve.html.j2",
            title=checker.rubric.title,
            link=f"{public_url or request.url_root}?token={token}",
            token=token,
            largest=largest_upload,
            too_large=too_large,
        )

    @app.get("/serve.js")
    def script() -> Response:
        return Response(pages.render("serve.js"), mimetype="text/javascript")

    @app.post("/")
    def upload() -> Response:
        form, fail_under = _form(), _fail_under()
        steps = checker.check(request.remote_addr or "", *_file())
        if form == "progress":
            lines = _progress(chain([next(steps)], steps), pages)
            streamed = Response(lines, mimetype=TYPES[form], headers={"X-Accel-Buffering": "no"})
            streamed.call_on_close(steps.close)
            return streamed
        return reply(form, _awaited(steps), pages, fail_under)

    @app.errorhandler(TryAgain)
    def try_again(refusal: TryAgain) -> Response:
        return in_plain_text(refusal, refusal.status, {"Retry-After": refusal.seconds})

    @app.errorhandler(RequestEntityTooLarge)
    def refuse_large(_: RequestEntityTooLarge) -> Response:
        return in_plain_text(too_large, 413)

    return app


def server_settings(bounds: Bounds, largest_upload: int) -> dict[str, Any]:
    """For waitress. Each waiting upload holds a thread, and refusals need some to spare."""
    return {
        "threads": bounds.queue + bounds.slots + 8,
        "connection_limit": 4 * bounds.queue + 400,
        "channel_timeout": 20,  # for a connection that is idle, not one that awaits its reply
        "cleanup_interval": 5,
        "channel_request_lookahead": 1,  # to notice a sender who has hung up
        # Up to this, the refusal is ours and says what to do. Past it, nothing is read.
        "max_request_body_size": 2 * largest_upload + FORM_BYTES,
    }


def _form() -> str:
    by_type = {kind: name for name, kind in reversed(TYPES.items())}
    accepted = request.accept_mimetypes.best_match(TYPES.values(), TYPES["text"])
    if (form := request.args.get("as", by_type[accepted])) not in TYPES:
        abort(400, f"'as' is one of: {', '.join(TYPES)}.")
    return form


def _fail_under() -> float:
    given = (_is_form() and request.form.get("fail-under", "").strip()) or "0"
    if not given.replace(".", "", 1).isdecimal():
        abort(400, "fail-under must be a number of points.")
    return float(given)


def _is_form() -> bool:
    return request.mimetype == "multipart/form-data"


def _file() -> tuple[str, IO[bytes]]:
    """From a form, or else the whole body."""
    if not _is_form():
        if not request.content_length:
            abort(400, ONE_FILE)
        return request.args.get("name", ""), request.stream
    files = [file for _, file in request.files.items(multi=True)]
    if len(files) != 1:
        abort(400, ONE_FILE)
    return files[0].filename or "", files[0].stream


def _awaited(steps: Steps) -> Result:
    has_left = request.environ.get("waitress.client_disconnected", lambda: False)
    with closing(steps):
        while not isinstance(step := next(steps), Result):
            if has_left():
                abort(408)
    return step


def _progress(steps: Iterator[int | Result], pages: Pages) -> Iterator[str]:
    try:
        for step in steps:
            news = {"report": pages.report(step)} if isinstance(step, Result) else {"place": step}
            yield json.dumps(news) + "\n"
    except TryAgain as refusal:
        yield json.dumps({"refusal": str(refusal)}) + "\n"
