"""What continuous integration reads: JUnit XML and a Markdown summary."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from grader.files import printable
from grader.records.result import Result
from grader.report.pages import Pages
from grader.report.phrases import points
from grader.report.view import outline

SUMMARY_BYTES = 1_000_000  # GitHub drops a step's summary above 1 MiB


def junit_suite(result: Result, pages: Pages) -> str:
    suite = Element("testsuite", name=result.submission)

    def case(name: str, outcome: str | None = None, message: str = "", text: str = "") -> None:
        # GitLab keeps only the first test of each name, so the name holds the submission.
        names = {"classname": result.submission, "name": f"{result.submission}: {name}"}
        element = SubElement(suite, "testcase", names, file=result.file, time="0")
        if outcome:
            SubElement(element, outcome, message=message).text = text or message

    arranged = outline(result)
    for check in result.checks:
        outcome = "failure" if check.lost else None
        if check.unmarked or check in arranged.not_attempted:
            outcome = "skipped"
        message = f"{points(check.score)} of {points(check.max_score)} points"
        if (fix := arranged.fix_of(check.id)) and fix.problem:
            lines = (
                f"{label}: {text}" if label else f"    {text}"
                for label, text in arranged.details(fix)
            )
            text = "\n".join([fix.title, *lines])
        else:
            text = pages.render("check.txt.j2", check=check) if outcome else ""
        case(check.id, outcome, message, text)
    if not result.checks and result.problems:
        case("submission", "error", result.problems[0].message)
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    if arranged.notes:
        SubElement(suite, "system-err").text = "\n".join(arranged.notes)
    return printable(tostring(suite, encoding="unicode"))


def junit_document(suites: list[str]) -> str:
    declaration = '<?xml version="1.0" encoding="UTF-8"?>'
    return "\n".join([declaration, "<testsuites>", *sorted(suites), "</testsuites>\n"])


def append_summary(path: Path, markdown: str) -> None:
    data = markdown.encode()
    room = max(0, SUMMARY_BYTES - (path.stat().st_size if path.is_file() else 0))
    if len(data) > room:
        data = data[:room].rpartition(b"\n")[0] + b"\n\nThe rest is in the reports.\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data + b"\n")
