"""Builds the zip that Gradescope turns into an autograder."""

import io
import json
import sys
import zipfile
from collections.abc import Iterable, Iterator
from importlib import metadata
from itertools import product
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from grader.cache import package_folders
from grader.corpus import Corpus
from grader.platforms.gradescope import SETTINGS, unfinished
from grader.rubric.loading import standalone_yaml
from grader.rubric.schema import Rubric

DISTRIBUTION = "notebook-grader"
HERE = Path(__file__).parent
LINUX = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
GPU_PACKAGES = ("nvidia-", "cuda-", "triton")
UNNEEDED = (".ipynb", ".md")
GRACE_SECONDS = 25  # for Gradescope's own start-up and upload


def build_bundle(rubric: Rubric, corpus: Corpus, minutes: int) -> bytes:
    pins = pinned_requirements(rubric.packages)
    del pins["torch"]
    seconds = minutes * 60 - GRACE_SECONDS
    values = {
        "@PYTHON@": ">={0}.{1}.{2},{0}.{1}.*".format(*sys.version_info),
        "@TORCH@": metadata.version("torch").partition("+")[0],
        "@SECONDS@": str(seconds),
    }
    members: dict[str, bytes] = {
        "requirements.txt": "".join(f"{pin}\n" for _, pin in sorted(pins.items())).encode(),
        "assignment/rubric.yaml": standalone_yaml(rubric).encode(),
        "assignment/text": corpus.text.encode(),
        SETTINGS: json.dumps({"seconds": seconds}).encode(),
        **{
            f"unfinished/{cause}.json": json.dumps(unfinished(rubric, cause)).encode()
            for cause in ("fault", "memory", "time")
        },
        **dict(_package()),
    }
    if rubric.reference_file:
        members[f"assignment/{rubric.reference_file.name}"] = rubric.reference_file.read_bytes()
    templates = rubric.path.parent / "templates"
    for path in filter(Path.is_file, templates.rglob("*")):
        name = path.relative_to(templates).as_posix()
        members[f"assignment/templates/{name}"] = path.read_bytes()
    for name, source in (("setup.sh", "setup.sh"), ("run_autograder", "run_autograder.sh")):
        script = (HERE / source).read_text(encoding="utf-8")
        for mark, value in values.items():
            script = script.replace(mark, value)
        members[name] = script.encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in sorted(members.items()):
            info = zipfile.ZipInfo(name)
            info.create_system = 3  # Unix, so that the modes count wherever this is built
            info.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def is_bundle(path: Path) -> bool:
    """Whether this is a zip that `build_bundle` made, in any release."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {"run_autograder", "lib/grader/__init__.py"} <= set(archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def pinned_requirements(packages: Iterable[str] = ()) -> dict[str, str]:
    """All that the grader and these packages need on Linux, at the versions installed here."""
    pins: dict[str, str] = {}
    seen = set()
    waiting = [(each, "") for each in (*packages, *(metadata.requires(DISTRIBUTION) or ()))]
    for line, extra in waiting:
        wanted = Requirement(line)
        name = canonicalize_name(wanted.name)
        if name.startswith(GPU_PACKAGES) or (line, extra) in seen:
            continue
        seen.add((line, extra))
        if wanted.marker and not wanted.marker.evaluate({**LINUX, "extra": extra}):
            continue
        here = next(iter(metadata.distributions(name=name)), None)
        if here and not wanted.url and wanted.specifier.contains(here.version, prereleases=True):
            pins.setdefault(name, f"{name}=={here.version.partition('+')[0]}")
            waiting += product(here.requires or (), ("", *wanted.extras))
        else:  # such as one that is only for Linux, where this is not Linux
            wanted.marker = None
            pins.setdefault(name, str(wanted))
    return pins


def _package() -> Iterator[tuple[str, bytes]]:
    """The package as a wheel would install it, also from a checkout."""
    engine, *parts = package_folders()
    for folder in (engine, *parts):
        prefix = "lib/grader" if folder == engine else f"lib/grader/{folder.name}"
        for path in folder.glob("*" if folder.name == "fixtures" else "**/*"):
            if path.is_file() and "__pycache__" not in path.parts and path.suffix not in UNNEEDED:
                content = path.read_bytes()
                if path.suffix == ".sh":  # a checkout on Windows may have changed its line ends
                    content = content.replace(b"\r\n", b"\n")
                yield f"{prefix}/{path.relative_to(folder).as_posix()}", content
