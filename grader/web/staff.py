"""The routes of `grade-admin review`: the queue, one student, a decision, and the class files."""

from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote, urlencode

from flask import Flask, abort, jsonify, redirect, request, send_from_directory
from werkzeug.wrappers import Response

from grader.classroom.overrides import LONGEST_COMMENT, Decision, most_points, read_points
from grader.errors import GraderError, UsageError
from grader.files import one_line
from grader.report.pages import Pages
from grader.report.phrases import points
from grader.report.view import outline
from grader.rubric.schema import TOTAL
from grader.web.cards import cards
from grader.web.concerns import Entry, Selection
from grader.web.desk import Changed, Desk
from grader.web.site import in_plain_text, new_app

NAME_COOKIE = "grader-reviewer"
LONGEST_NAME = 60
ROWS_SHOWN = 200
USUAL = asdict(Selection())
DOWNLOADS = ("grades.csv", "gradebook.csv", "feedback.zip", "inputs.csv")
# The overview has its script inside it. It may send nothing anywhere.
FILE_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; frame-ancestors 'none'"
)


def staff_app(desk: Desk, token: str, public_url: str | None = None) -> Flask:
    app = new_app(token, public_url=public_url)
    app.config.update(MAX_CONTENT_LENGTH=100_000)
    pages, folder = Pages(), desk.folder

    def render(template: str, **values: Any) -> str:
        common = {"reviewer": _reviewer(), "selection": _selection(), "address": _address}
        return pages.render(
            template, title=folder.rubric.title, trouble=desk.trouble, **common, **values
        )

    def entry_of(entries: dict[str, Entry]) -> Entry:
        return entries.get(request.values.get("id", "")) or abort(404, "There is no such student.")

    def next_address(after: str) -> str:
        found = desk.take_next(_reviewer(), _selection(), after)
        return _address("student", id=found) if found else _address("./")

    @app.before_request
    def ask_for_name() -> str | None:
        if _reviewer() or request.endpoint not in ("queue", "student", "next_student"):
            return None
        return name_page()

    @app.get("/name")
    def name_page() -> str:
        return render("review.name.html.j2", longest=LONGEST_NAME)

    @app.post("/name")
    def set_name() -> Response:
        name = one_line(request.form.get("name", ""))[:LONGEST_NAME]
        reply = redirect("./", 303)
        reply.set_cookie(NAME_COOKIE, quote(name), 365 * 86_400, httponly=True, samesite="Lax")
        return reply

    @app.get("/review.js")
    def script() -> Response:
        return Response(pages.render("review.js"), mimetype="text/javascript")

    @app.get("/")
    def queue() -> str:
        desk.note_open(_reviewer(), "")
        entries = desk.entries().values()
        topics = Counter(
            topic
            for entry in entries
            for topic in {(each.rank, each.topic, each.title) for each in entry.waiting()}
        )
        return render(
            "review.queue.html.j2",
            chosen=_selection().of(entries),
            shown=ROWS_SHOWN,
            counts={
                "waiting": sum(bool(each.waiting()) for each in entries),
                "decided": sum(bool(each.decisions) for each in entries),
                "all": len(entries),
            },
            topics=sorted(topics.items()),
            taken=desk.open_by_others(_reviewer()),
            notes=desk.notes,
            downloads=[name for name in DOWNLOADS if (folder.out / name).is_file()],
        )

    @app.get("/next")
    def next_student() -> Response:
        return redirect(next_address(request.args.get("after", "")))

    @app.get("/student")
    def student() -> str:
        with desk.still():
            entries = desk.entries()
            entry = entry_of(entries)
            arranged = outline(folder.result(entry.row.id))
            history = folder.decisions(entry.row.id)
        desk.note_open(_reviewer(), entry.row.id)
        topic = _selection().topic
        return render(
            "review.student.html.j2",
            row=entry.row,
            result=arranged.result,
            outline=arranged,
            cards=cards(entry, arranged, entries.values(), topic),
            history=history,
            rubric=folder.rubric,
            left=sum(bool(each.waiting(topic)) for each in entries.values()),
            also_open=desk.open_by_others(_reviewer()).get(entry.row.id),
            longest=LONGEST_COMMENT,
        )

    @app.post("/open")
    def still_open() -> tuple[str, int]:
        desk.note_open(_reviewer(), request.args.get("id", ""))
        return "", 204

    @app.post("/decide")
    def decide() -> Response:
        entry = entry_of(desk.entries())
        asked, form = _decision(entry), request.form
        try:
            count = desk.decide(asked, form.get("seen", ""), form.get("shared", ""))
        except Changed as change:
            abort(409, f"{change} Look at it as it is now, and save again if yours still holds.")
        except UsageError as refusal:
            abort(400, str(refusal))
        after, selection = desk.entries()[asked.student], _selection()
        is_done = selection.show == "waiting" and not after.waiting(selection.topic)
        goes_on = is_done and entry.waiting(selection.topic)
        return jsonify(
            said=_what_was_saved(after, asked, count),
            go=next_address(asked.student) if goes_on else _address("student", id=asked.student),
        )

    @app.get("/class/<path:name>")
    def class_file(name: str) -> Response:
        student, _, last = name.partition("/")
        is_report = last == "report.html" and student in desk.entries()
        if not is_report and name not in ("index.html", *DOWNLOADS):
            abort(404, "There is no such file.")
        desk.write_soon().result()
        if desk.trouble:
            abort(503, desk.trouble)
        reply = send_from_directory(folder.out.resolve(), name, as_attachment=name in DOWNLOADS)
        reply.headers.update({"Content-Security-Policy": FILE_POLICY, "Cache-Control": "no-store"})
        return reply

    @app.errorhandler(GraderError)
    @app.errorhandler(OSError)
    def cannot_use_folder(error: Exception) -> Response:
        return in_plain_text(error, 503)

    return app


def _reviewer() -> str:
    return one_line(unquote(request.cookies.get(NAME_COOKIE, "")))[:LONGEST_NAME]


def _selection() -> Selection:
    return Selection(**{name: request.args.get(name, usual) for name, usual in USUAL.items()})


def _address(path: str, **values: str) -> str:
    """Relative, so that it holds behind a proxy. The selection goes along from page to page."""
    values = asdict(_selection()) | values
    query = urlencode({name: value for name, value in values.items() if value != USUAL.get(name)})
    return f"{path}?{query}" if query else path


def _decision(entry: Entry) -> Decision:
    form, checks = request.form, entry.rubric.checks
    check, written = form.get("check", ""), form.get("points", "").strip()
    comment = one_line(form.get("comment", ""))
    if not _reviewer():
        abort(400, "Give your name first: open the queue.")
    if check != TOTAL and not (check in checks and entry.row.scores):
        abort(400, "There is no such check.")
    given = read_points(written)
    is_needed = check in entry.row.unmarked and not comment
    if (written or is_needed) and given is None:
        most = most_points(entry.rubric, check)
        abort(400, f"The points are the new score, a number from 0 to {most:g}.")
    return Decision(entry.row.id, check, given, comment, _reviewer(), datetime.now(UTC))


def _what_was_saved(entry: Entry, asked: Decision, count: int) -> str:
    others = f" and {count - 1} more" if count > 1 else ""
    if asked.points is None:
        verdict = "commented on" if asked.comment else "confirmed"
    else:
        verdict = f"set to {points(asked.points)}"
    title = "The total" if asked.check == TOTAL else entry.rubric.checks[asked.check].title
    return f"Saved for {entry.row.name}{others}. {title}: {verdict}."
