"""Builds the zip that Gradescope turns into an autograder."""

import io
import json
import sys
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from grader.cache import package_folders
from grader.corpus import Corpus
from grader.platforms.gradescope import SETTINGS, unfinished
from grader.rubric.loading import standalone_yaml
from grader.rubric.schema import Rubric

DISTRIBUTION = "notebook-grader"
HERE = Path(__file__).parent
LINUX = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "extra": ""}
GPU_PACKAGES = ("nvidia-", "cuda-", "triton")
UNNEEDED = (".ipynb", ".md")
GRACE_SECONDS = 25  # for Gradescope's own start-up and upload


def build_bundle(rubric: Rubric, corpus: Corpus, minutes: int) -> bytes:
    pins = pinned_requirements()
    seconds = minutes * 60 - GRACE_SECONDS
    values = {
        "@PYTHON@": str(sys.version_info.minor),
        "@TORCH@": pins.pop("torch").rpartition("=")[2],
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


def pinned_requirements() -> dict[str, str]:
    """Everything that the grader needs on Linux, at the versions that are installed here."""
    pins: dict[str, str] = {}
    waiting = [DISTRIBUTION]
    for name in waiting:
        for requirement in map(Requirement, metadata.requires(name) or ()):
            needed = canonicalize_name(requirement.name)
            if (
                needed in pins
                or needed.startswith(GPU_PACKAGES)
                or (requirement.marker and not requirement.marker.evaluate(LINUX))
            ):
                continue
            try:
                pins[needed] = _pin(needed)
                waiting.append(needed)
            except metadata.PackageNotFoundError:  # only for Linux, and this is not Linux
                pins[needed] = f"{needed}{requirement.specifier}"
    return pins


def _pin(name: str) -> str:
    """Exact, unless this version refuses an older patch of our Python, which the image may have."""
    pythons = SpecifierSet(",".join(metadata.metadata(name).get_all("Requires-Python") or ()))
    relation = "==" if f"3.{sys.version_info.minor}.0" in pythons else "<="
    return f"{name}{relation}{metadata.version(name).partition('+')[0]}"


def _package() -> Iterator[tuple[str, bytes]]:
    """The package as a wheel would install it, also from a checkout."""
    engine, *parts = package_folders()
    for folder, prefix in (
        (engine, "lib/grader"),
        *((part, f"lib/grader/{part.name}") for part in parts),
    ):
        for path in (folder.glob if folder.name == "fixtures" else folder.rglob)("*"):
            if path.is_file() and "__pycache__" not in path.parts and path.suffix not in UNNEEDED:
                yield f"{prefix}/{path.relative_to(folder).as_posix()}", path.read_bytes()
