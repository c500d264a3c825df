"""The peers' virtual environment, which borrows the grader's own packages."""

import os
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distributions, version
from pathlib import Path

from benchmarks.errors import BenchmarkError

PEERS = {"nbgrader": "nbgrader==0.9.6", "otter": "otter-grader==7.0.0"}
SHARED = ("torch", "numpy", "matplotlib", "pandas", "ipykernel")
ROOT = Path(
    os.environ.get("BENCHMARK_PEERS") or Path(__file__).parents[1] / ".venv-peers"
).resolve()
PYTHON = ROOT / "bin" / "python"


def install() -> None:
    ours = sysconfig.get_path("purelib")
    theirs = Path(sysconfig.get_path("purelib", "venv", {"base": str(ROOT)}))
    stamp, wanted = ROOT / "installed", "\n".join([sys.version, *PEERS.values()])
    if not stamp.is_file() or stamp.read_text() != wanted:
        print(f"Installing the peers in {ROOT}", file=sys.stderr)
        venv.create(ROOT, clear=True, symlinks=True, with_pip=True)
        (theirs / "grader-packages.pth").write_text(ours + "\n")
        set_up([PYTHON, "-m", "pip", "install", *PEERS.values()])
        # Otherwise a machine-wide "python3" kernel could bring another torch.
        set_up([PYTHON, "-m", "ipykernel", "install", "--sys-prefix"])
        stamp.write_text(wanted)
    (theirs / "grader-packages.pth").write_text(ours + "\n")  # checkouts may share the peers
    for package in distributions(path=[str(theirs)]):
        if package.name in SHARED and package.version != version(package.name):
            raise BenchmarkError(f"the peers have another {package.name}: {package.version}.")


def variables(home: Path) -> dict[str, str]:
    """Built from nothing, so that no proxy or personal Jupyter setting reaches a peer."""
    home.mkdir(parents=True, exist_ok=True)
    return {
        "PATH": f"{PYTHON.parent}{os.pathsep}{os.defpath}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "JUPYTER_PREFER_ENV_PATH": "1",
        # As in our kernels: two jobs with a thread per core each would fight for the cores.
        **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        # A notebook's `!pip install` must not spend the peer's time on retries.
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }


def set_up(
    argv: list[str | Path], cwd: Path | None = None, env: dict[str, str] | None = None
) -> None:
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        command = " ".join(map(str, argv))
        raise BenchmarkError(f"`{command}` failed:\n{(done.stdout + done.stderr)[-2000:]}")
