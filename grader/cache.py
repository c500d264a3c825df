"""Keeps evidence and findings under a hash of all that they depend on."""

import hashlib
import json
import os
import sys
import zipfile
import zlib
from contextlib import suppress
from functools import cache
from importlib.resources import files
from io import BytesIO
from pathlib import Path

from pydantic import TypeAdapter

from grader.files import write_atomically
from grader.records.findings import Judgement
from grader.records.trace import Incident, Trace

TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"  # the standard mark of a cache folder


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def file_state(path: str) -> str:
    """A hash of a file's bytes or of a folder's names. Empty if there is neither."""
    with suppress(OSError):
        if os.path.isdir(path):
            return digest(sorted(os.listdir(path)))
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def package_folders() -> list[Path]:
    """The grader's parts: inside one folder when installed, side by side in a checkout."""
    parts = ("", ".reference", ".rubrics", ".fixtures", ".templates")
    return [Path(str(files(f"grader{part}"))) for part in parts]


@cache
def grader_fingerprint(*parts: str) -> str:
    """Changes with these folders of the grader, or all of it, with Python, and with any package."""
    engine, reference, *_ = package_folders()
    folders = [engine / part for part in parts] or [engine, reference]
    code = hashlib.sha256()
    for path in sorted({path for folder in folders for path in folder.rglob("*.py")}):
        code.update(path.read_bytes())
    installed = {
        name
        for entry in sys.path
        if os.path.isdir(entry)
        for name in os.listdir(entry)
        if name.endswith(".dist-info")
    }
    return digest(code.hexdigest(), sys.version, sorted(installed))


class Cache:
    """With no folder, it keeps nothing. A damaged entry counts as a missing one."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        if folder:
            write_atomically(folder / "CACHEDIR.TAG", TAG)

    def judgement(self, key: str) -> Judgement | None:
        """None too if a file that the reference read has changed since."""
        files_read, _, judgement = self._read(f"{key}.json").partition(b"\n")
        try:
            if all(file_state(path) == state for path, state in json.loads(files_read)):
                return Judgement.model_validate_json(judgement)
        except (TypeError, ValueError):
            pass
        return None

    def keep_judgement(self, key: str, judgement: Judgement, files_read: dict[str, str]) -> None:
        if self.folder:
            lines = json.dumps(list(files_read.items())), judgement.model_dump_json()
            write_atomically(self.folder / f"{key}.json", "\n".join(lines))

    def trace(self, key: str) -> Trace | None:
        try:
            with zipfile.ZipFile(BytesIO(self._read(f"{key}.zip"))) as archive:
                incidents = _incidents().validate_json(archive.read("incidents"))
                return Trace(
                    tuple((int(name), archive.read(name)) for name in archive.namelist()[1:]),
                    incidents,
                    bool(archive.comment),
                )
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
            return None

    def keep_trace(self, key: str, trace: Trace) -> None:
        if self.folder:
            with zipfile.ZipFile(
                buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
            ) as archive:
                archive.comment = b"evidence lost" * trace.evidence_lost
                archive.writestr("incidents", _incidents().dump_json(trace.incidents))
                for zeros, (first_cell, stream) in enumerate(trace.streams):
                    archive.writestr("0" * zeros + str(first_cell), stream)  # names must differ
            write_atomically(self.folder / f"{key}.zip", buffer.getvalue())

    def _read(self, name: str) -> bytes:
        return (
            (self.folder / name).read_bytes()
            if self.folder and (self.folder / name).is_file()
            else b""
        )


@cache
def _incidents() -> TypeAdapter[tuple[Incident, ...]]:
    return TypeAdapter(tuple[Incident, ...])
