"""Renders the Jinja templates: those in `templates/` beside the rubric, or the built-in ones."""

import json
import re
import textwrap
import threading
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, StrictUndefined, TemplateError
from markupsafe import escape

from grader.errors import RubricError
from grader.files import write_atomically
from grader.records.result import Result
from grader.report import phrases
from grader.report.own_templates import OwnTemplates
from grader.report.plots import plot
from grader.report.view import MARKS, Outline, outline
from grader.rubric.schema import Rubric

BUILT_IN = Path(str(files("grader.templates")))
PHRASES = ("points", "earned", "place", "followers", "aside")
REPORT_TEMPLATES = ("report.html.j2", "parts.html.j2", "figures.html.j2", "notebook.html.j2")
WIDTH = 88
MARKUP = re.compile(r"[!#-&*+/:-@\[-`{-~-]")


class Pages:
    def __init__(self, rubric: Rubric | None = None) -> None:
        own = [rubric.path.parent / "templates"] if rubric else []
        self.folders = [*own, BUILT_IN]
        self._environment = Environment(
            loader=ChoiceLoader([OwnTemplates(own, "utf-8-sig"), FileSystemLoader(BUILT_IN)]),
            autoescape=lambda name: ".html" in (name or "") or ".xml" in (name or ""),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters.update(
            {name: getattr(phrases, name) for name in PHRASES},
            paragraph=_paragraph,
            markdown=_markdown,
            quoted=json.dumps,
        )
        self._environment.tests.update(fixed_elsewhere=phrases.fixed_elsewhere)
        self._environment.globals.update(marks=MARKS, plot=plot, listing=_listing)

    def warm_up(self) -> None:
        """Compile the report and load the highlighter, in a thread, while a notebook runs."""

        def load() -> None:
            import grader.report.listing  # noqa: F401

            for name in REPORT_TEMPLATES:
                with suppress(TemplateError, UnicodeError):  # `render` will say so
                    self._environment.get_template(name)

        threading.Thread(target=load, daemon=True).start()

    def render(self, template: str, **values: Any) -> str:
        try:
            return self._environment.get_template(template).render(values)
        except (TemplateError, UnicodeError) as error:
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            place = f"{getattr(error, 'filename', None) or template}{line}"
            raise RubricError(f"The template {place} is wrong: {error}") from None

    def terminal(self, result: Result) -> str:
        return self.render("terminal.txt.j2", result=result, outline=outline(result))

    def report(self, result: Result, is_stored: bool = False) -> str:
        """One that is stored in an output folder tells staff how to change its grade."""
        values = {"result": result, "outline": outline(result), "is_stored": is_stored}
        return self.render("report.html.j2", **values)

    def summary(self, result: Result) -> str:
        """In Markdown."""
        return self.render("summary.md.j2", result=result, outline=outline(result))

    def embedded(self, result: Result) -> str:
        """For a notebook's output, in a frame that keeps its styles to itself."""
        # Without the base, a link to a line would load the page around the frame.
        page = escape(self.report(result).replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width: 100%; height: 42em; border: 0"
        return f'<iframe title="Feedback" sandbox srcdoc="{page}" style="{style}"></iframe>'

    def write(self, result: Result, out: Path) -> None:
        folder = out / result.submission
        write_atomically(folder / "report.html", self.report(result, is_stored=True))
        write_atomically(folder / "result.json", result.model_dump_json(indent=2) + "\n")


def _listing(arranged: Outline) -> object:
    from grader.report.listing import listing  # only a page needs Pygments

    return listing(arranged)


def _paragraph(text: str, label: str = "", indent: int = 2) -> str:
    first = " " * indent + (f"{label:<11}" if label else "")
    wrapper = textwrap.TextWrapper(WIDTH, first, " " * len(first), break_on_hyphens=False)
    return wrapper.fill(text)


def _markdown(text: object) -> str:
    """Text that no Markdown reader takes for markup, a link or a mention."""
    return MARKUP.sub(lambda found: f"&#{ord(found[0])};", " ".join(str(text).split()))
