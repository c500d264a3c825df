"""Grades free-form Jupyter notebooks: `grade("submission.ipynb")`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.commands.api import grade

__all__ = ["__version__", "grade"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Lazy, because the process that forks students' kernels imports this package too.
    if name == "grade":
        from grader.commands.api import grade

        return grade
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
