"""The notebooks of each row."""

from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from benchmarks.errors import BenchmarkError

CLASS_JOBS = 2


@dataclass(frozen=True)
class Row:
    title: str
    notebooks: dict[str, NotebookNode]  # by student
    jobs: int | None = None  # None: one plain command, with the tool's defaults
    may_raise: bool = False  # whether an error in a cell can be the student's own
    names: Path | None = None  # the text, if the rubric is `names`, which the peers are not given

    def first(self, count: int) -> "Row":
        return replace(self, notebooks=dict(list(self.notebooks.items())[:count]))


def build_row(name: str, options: Namespace) -> Row:
    if name == "solution":
        return Row("The solution, one cold command", {"solution": read(options.solution)})
    if name == "one-job":
        return Row("The solution, 1 job", {"solution": read(options.solution)}, 1)
    if name == "slow":
        return Row("The pair loop, one cold command", {"slow": read(options.slow)})
    if name == "class":
        copies = {f"copy{n:03}": numbered(options.solution, n) for n in range(options.class_size)}
        return Row(f"A class of {len(copies)} solutions, {CLASS_JOBS} jobs", copies, CLASS_JOBS)
    if name == "public":
        chosen = mixed([options.public], options.mixed_size)
        title = f"{len(chosen)} notebooks as the public writes them, {CLASS_JOBS} jobs"
        return Row(title, chosen, CLASS_JOBS, True, options.names)
    chosen = mixed(options.mixed, options.mixed_size)
    return Row(f"A mixed class of {len(chosen)}, {CLASS_JOBS} jobs", chosen, CLASS_JOBS, True)


def read(path: Path) -> NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (OSError, ValueError, nbformat.ValidationError) as error:
        raise BenchmarkError(f"cannot read {path} as a notebook: {error}") from None


def add_cell(notebook: NotebookNode, position: int, source: str, **metadata: object) -> None:
    cell = nbformat.v4.new_code_cell(source, metadata=metadata)
    if notebook.nbformat_minor < 5:
        del cell["id"]  # invalid before format 4.5
    notebook.cells.insert(position, cell)


def numbered(path: Path, number: int) -> NotebookNode:
    """A statement, and the first one, so that no cache can match the code or a prefix of it."""
    notebook = read(path)
    add_cell(notebook, 0, f"copy_number = {number}")
    return notebook


def mixed(folders: list[Path], size: int) -> dict[str, NotebookNode]:
    """Notebooks that differ in code, spread evenly over the folders' sorted contents."""
    by_code: dict[tuple[str, ...], tuple[str, NotebookNode]] = {}
    for path in (path for folder in folders for path in sorted(folder.glob("*.ipynb"))):
        notebook = read(path)
        code = tuple(cell.source for cell in notebook.cells if cell.cell_type == "code")
        by_code.setdefault(code, ("".join(filter(str.isalnum, path.stem)), notebook))
    if not by_code:
        raise BenchmarkError("a folder that was given holds no notebooks.")
    found, size = list(by_code.values()), min(size, len(by_code))
    chosen = [found[n * len(found) // size] for n in range(size)]
    return {f"s{n:03}{name}": notebook for n, (name, notebook) in enumerate(chosen)}
