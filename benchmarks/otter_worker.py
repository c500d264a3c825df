"""Runs in the peers' environment: imports otter once, and grades until no notebook is left."""

import json
import sys
from pathlib import Path

from otter.api import grade_submission


def main(autograder: str, folder: Path) -> None:
    for notebook in sorted(folder.glob("*.ipynb")):
        out = notebook.with_suffix("")
        try:
            out.mkdir()  # atomic, so the workers share one queue
        except FileExistsError:
            continue
        results = grade_submission(str(notebook), autograder, quiet=True)
        (out / "executed.ipynb").write_text(json.dumps(results.notebook))
        if not results.has_catastrophic_failure():
            (out / "score.json").write_text(json.dumps(results.total))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
