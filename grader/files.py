"""Reading what people save, and writing so that no reader ever sees half a file."""

import hashlib
import os
import re
import threading
from pathlib import Path

# Control characters, lone surrogates, and the marks that reorder text or that XML forbids.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)


def decode(data: bytes) -> str:
    from bs4 import UnicodeDammit  # slow to load, and the judge reads no files

    if not data:
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def printable(text: str) -> str:
    return UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(_as_bytes(content)).hexdigest()


def write_by_content(folder: Path, content: bytes) -> str:
    """Under its SHA-256, which is returned."""
    name = sha256(content)
    write_atomically(folder / name, content)
    return name


def write_atomically(path: Path, content: str | bytes, durable: bool = False) -> None:
    """A `durable` file also outlasts a power cut."""
    data = _as_bytes(content)
    if path.is_file() and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{threading.get_native_id()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
