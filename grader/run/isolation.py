"""Which isolation this machine offers."""

import os
import sys

from grader.errors import UsageError
from grader.kernel.spec import Isolation

# Set to 1 to take the path of macOS and Windows on Linux: no sandbox, and no fork.
PLAIN_VARIABLE = "GRADER_PLAIN_KERNEL"


def can_fork() -> bool:
    return sys.platform == "linux" and not os.environ.get(PLAIN_VARIABLE)


def why_no_sandbox() -> str | None:
    if not can_fork():
        return "the sandbox needs Linux"
    import landlockpy

    try:
        if not landlockpy.abi_version():
            return "this Linux kernel has no Landlock"
    except OSError:
        return "Landlock is not allowed here"
    try:
        import pyseccomp  # noqa: F401
    except RuntimeError:
        return "libseccomp is not installed"
    return None


def choose_isolation(trust: bool) -> Isolation:
    reason = why_no_sandbox()
    if reason and not trust:
        raise UsageError(
            f"Notebooks cannot be isolated here: {reason}. A notebook would run with all your "
            "rights. "
            "If it is your own, or you trust its author, pass --trust (in Python, trust=True)."
        )
    return "none" if reason else "landlock"
