"""With a run folder, be that run's kernel. With `--serve ROOT`, fork kernels on request."""

import gc
import sys
from pathlib import Path

from grader.kernel.hosts.files import intercept_files


def main() -> None:
    gc.disable()  # importing torch takes a fifth less time without the collector
    intercept_files()
    # The debugger and the completer, which nobody can use here, take a tenth of a second to load.
    sys.modules.update(dict.fromkeys(("debugpy", "jedi")))  # type: ignore[arg-type]
    from grader.kernel.hosts.libraries import patch_once_for_all
    from grader.kernel.process.shell import warm_shell
    from grader.kernel.process.start import run_kernel

    patch_once_for_all()
    warm_shell()
    if sys.argv[1] == "--serve":
        from grader.kernel.process.server import serve

        serve(Path(sys.argv[2]))
    else:
        run_kernel(Path(sys.argv[1]))


main()
