"""The forms in which a student can ask for a result."""

import io
import tarfile
import time

from werkzeug.wrappers import Response

from grader.platforms import ci
from grader.records.result import Result
from grader.report.pages import Pages

# By the name that `?as=` takes. The first is for whoever accepts anything.
TYPES = {
    "text": "text/plain",
    "json": "application/json",
    "html": "text/html",
    "tar": "application/x-tar",
    "frame": "text/html",  # for a notebook's output
    "progress": "application/x-ndjson",  # the place in the queue, line by line, then the report
}


def reply(form: str, result: Result, pages: Pages, fail_under: float) -> Response:
    if form == "tar":
        return Response(_archive(result, pages, fail_under), mimetype=TYPES[form])
    render = {"text": pages.terminal, "html": pages.report, "frame": pages.embedded, "json": _json}
    return Response(render[form](result).rstrip() + "\n", mimetype=TYPES[form])


def _json(result: Result) -> str:
    return result.model_dump_json(indent=2)


def _archive(result: Result, pages: Pages, fail_under: float) -> bytes:
    """All that `grade` gives a CI job, which then needs only curl and tar."""
    score = result.score
    files = {
        "feedback.txt": pages.terminal(result).rstrip(),
        "report.html": pages.report(result),
        "result.json": _json(result),
        "summary.md": pages.summary(result),
        "junit.xml": ci.junit_document([ci.junit_suite(result, pages)]),
        "score": "" if score is None else f"{score:g}",
        "status": str(2 if score is None else int(score < fail_under)),
    }
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            member, data = tarfile.TarInfo(name), f"{text}\n".encode()
            member.size, member.mtime = len(data), int(time.time())
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
