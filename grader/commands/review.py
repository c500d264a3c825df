"""`grade-admin review`: serve a graded class to its teaching staff."""

from pathlib import Path

import click

from grader.commands.console import say
from grader.commands.serve import port_option, token_file_option, url_option


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
@port_option(default=8100)
@url_option
@token_file_option
def review(folder: Path, port: int, url: str | None, token_file: Path | None) -> None:
    """Confirm or change grades, and mark written questions, in a browser.

    DIR is the --out of `grade`.
    """
    from grader.classroom.folder import ClassFolder
    from grader.web import site
    from grader.web.desk import Desk
    from grader.web.staff import staff_app

    desk, token = Desk(ClassFolder.open(folder)), site.token_in(token_file)
    desk.entries()  # a wrong overrides file is told now
    desk.write_soon()  # what a killed server left undone
    app = staff_app(desk, token, url)
    site.serve(app, lambda address: say(f"{url or address}?token={token}"), port=port)
    desk.write_soon().result()
