"""What the two peers share: the instructor's tests, and the proof that a notebook ran."""

from copy import deepcopy
from pathlib import Path

from nbformat import NotebookNode

from benchmarks.errors import BenchmarkError

TEXT = "input.txt"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# Tests need fixed names. Notebooks that use others fail them, which takes no longer.
TESTS = {
    "text": "len(text) > 0",
    "vocabulary": "len(stoi) == len(set(text))",
    "counts": "int(N.sum()) == len(text) - 1",
    "probabilities": "float(abs(P.sum(1) - 1).max()) < 1e-4",
}


def unexecuted(notebook: NotebookNode) -> NotebookNode:
    """A copy without saved outputs, which could pass for a run."""
    notebook = deepcopy(notebook)
    notebook.metadata["kernelspec"] = KERNEL
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def errors_of_run(notebook: NotebookNode) -> list[str]:
    """The errors outside the test cells, once it is sure that every cell was executed."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    if not cells or any(cell.execution_count is None for cell in cells):
        raise BenchmarkError("not every cell was executed")
    return [
        f"{output.ename}: {output.evalue}"
        for cell in cells
        if "nbgrader" not in cell.metadata
        for output in cell.outputs
        if output.output_type == "error"
    ]


def temporary_files_in(folder: Path) -> dict[str, str]:
    """What a stopped peer leaves behind then goes with the run's folder."""
    (folder / "tmp").mkdir(exist_ok=True)
    return {"TMPDIR": str(folder / "tmp")}
