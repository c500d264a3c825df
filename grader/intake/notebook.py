"""Takes the cells from a notebook or its `.py` export, or says what the file is instead."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from grader.files import decode
from grader.intake import syntax
from grader.intake.entries import Unreadable
from grader.intake.scripts import MARIMO, line_feeds, script_cells

MAX_CELLS = 5000
MAX_CODE = 5_000_000
LONGEST_MARKDOWN = 20_000  # a cell; it is only shown
INLINE_IMAGE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{100,}")
SIGNATURES = {
    b"%PDF": "pdf",
    b"PK\x03\x04": "other_format",
    b"Rar!": "other_format",
    b"7z\xbc": "other_format",
    b"\x1f\x8b": "other_format",
    b"{\\rtf": "other_format",
}


@dataclass(frozen=True)
class Markdown:
    after: int  # how many code cells come before it
    text: str


@dataclass(frozen=True)
class Notebook:
    cells: tuple[str, ...]  # the code
    saved_out_of_order: bool = False
    markdown: tuple[Markdown, ...] = ()

    @property
    def code(self) -> str:
        return "\n".join(self.cells)

    @property
    def fingerprint(self) -> str:
        return syntax.fingerprint(self.cells)


def read_notebook(name: str, data: bytes) -> Notebook:
    for signature, kind in SIGNATURES.items():
        if data.startswith(signature):
            raise Unreadable(kind, file=name)
    text = decode(data).strip("\0 \t\r\n\x1a\ufeff")
    if not text:
        raise Unreadable("empty", file=name)
    if re.match(r"<[!?a-zA-Z]", text):
        raise Unreadable("html", file=name)
    if "\n>>>>>>> " in text and "<<<<<<< " in text:
        raise Unreadable("conflict", file=name)
    if name.lower().endswith((".r", ".rmd")):
        raise Unreadable("language", file=name, detail="R")
    if not name.lower().endswith(".py") or text.startswith("{"):
        return _from_json(name, _parsed(name, text))
    if len(text) > MAX_CODE:
        raise _too_large(name)
    if MARIMO.search(text):
        raise Unreadable("marimo", file=name)
    return _assembled(name, script_cells(line_feeds(text) + "\n"))


def _assembled(
    name: str, cells: Iterable[tuple[str, Any]], saved_out_of_order: bool = False
) -> Notebook:
    code: list[str] = []
    markdown = []
    for kind, source in cells:
        if kind == "code":
            code.append(_source(source))
        elif kind != "raw" and (text := INLINE_IMAGE.sub("", _source(source)).strip()):
            markdown.append(Markdown(len(code), text[:LONGEST_MARKDOWN]))
    if len(code) > MAX_CELLS or sum(map(len, code)) > MAX_CODE:
        raise _too_large(name)
    return Notebook(tuple(code), saved_out_of_order, tuple(markdown[:MAX_CELLS]))


def _too_large(name: str) -> Unreadable:
    limit = f"{MAX_CELLS:,} cells or {MAX_CODE:,} characters of code"
    return Unreadable("too_large", file=name, limit=limit)


def _parsed(name: str, text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        if not text.startswith("{"):
            kind = "lfs_pointer" if "git-lfs" in text[:80] else "other_format"
            raise Unreadable(kind, file=name) from None
        rest = text[error.pos :]
        at_end = len(rest) <= 6 and "}" not in rest and error.msg != "Extra data"
        kind = "cut_off" if at_end or error.msg.startswith("Unterminated") else "damaged"
        raise Unreadable(kind, file=name, detail=f"{error.msg} at line {error.lineno}") from None
    except (RecursionError, ValueError):
        raise Unreadable("other_format", file=name) from None


def _from_json(name: str, content: Any) -> Notebook:
    cells = []
    for sheet in _field(content, "worksheets", list) or [content]:
        if not (isinstance(sheet, dict) and isinstance(sheet.get("cells"), list)):
            raise Unreadable("other_format", file=name)
        cells += [cell for cell in sheet["cells"] if isinstance(cell, dict)]
    counts = [count for cell in cells if (count := _field(cell, "execution_count", int))]
    sources = ((_kind(cell), cell.get("source", cell.get("input"))) for cell in cells)
    notebook = _assembled(name, sources, saved_out_of_order=counts != sorted(counts))
    # Metadata can be wrong, and the code has the last word.
    language = _language(_field(content, "metadata", dict))
    if language and "python" not in language.lower() and not syntax.is_python(notebook.cells):
        raise Unreadable("language", file=name, detail=language[:40])
    return notebook


def _language(metadata: dict[str, Any]) -> Any:
    kernel, info = metadata.get("kernelspec"), metadata.get("language_info")
    return _field(kernel, "language", str) or _field(info, "name", str)


def _kind(cell: dict[str, Any]) -> str:
    kind: str = _field(cell, "cell_type", str).strip().lower()
    if kind in ("code", "markdown", "raw", "heading"):
        return kind
    return "code" if "outputs" in cell else "markdown"  # only a code cell has them


def _field(mapping: Any, key: str, kind: type) -> Any:
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return value if isinstance(value, kind) else kind()


def _source(source: Any) -> str:
    lines = source if isinstance(source, list) else [source]
    text = "".join(line for line in lines if isinstance(line, str))
    return line_feeds(text).encode(errors="replace").decode()
