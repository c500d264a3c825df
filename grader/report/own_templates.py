"""Loads an instructor's templates. An unedited copy from a release gives way to today's."""

from collections.abc import Callable

from jinja2 import Environment, FileSystemLoader, TemplateNotFound

from grader.files import sha256

# What `grade-admin init` 0.1.1 wrote.
RELEASED = {
    "9b1f5a89f07e1801",  # check.txt.j2
    "342515a59be3f70a",  # checkpoints.md.j2
    "ed2dc2000cea0066",  # class.md.j2
    "890dae4f1f3d3485",  # class.txt.j2
    "00bdac902b5d88bc",  # gradescope.txt.j2
    "3f50846573a7f3d0",  # index.css
    "c39ef45e63543656",  # index.html.j2
    "3570082ebf59257c",  # index.js
    "4bfbf22e47be9e74",  # parts.html.j2
    "5fa8d454c4b0c19d",  # report.html.j2
    "da9f33d30f76eb44",  # style.css
    "4b9b09016d719793",  # summary.md.j2
    "3b58bcde5ccce18b",  # terminal.txt.j2
}


class OwnTemplates(FileSystemLoader):
    def get_source(
        self, environment: Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        found = super().get_source(environment, template)
        if sha256(" ".join(found[0].split()))[:16] in RELEASED:
            raise TemplateNotFound(template)
        return found
