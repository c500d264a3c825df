"""Finds the text to grade on. Grading itself never uses the network."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from grader.errors import GraderError, UsageError
from grader.files import sha256, write_atomically
from grader.machine import cache_folder
from grader.rubric.schema import TextSource

MAX_BYTES = 50_000_000
MIN_CHARACTERS = 1000
MAX_ALPHABET = 500


@dataclass(frozen=True)
class Corpus:
    text: str
    sha256: str
    stand_in: bool = False


def read_corpus(path: Path) -> Corpus:
    try:
        with path.open("rb") as file:
            return _decoded(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise UsageError(f"Cannot read the text {path}: {error.strerror}.") from None


def _decoded(data: bytes, origin: Path | str) -> Corpus:
    """The text as a notebook's `open` reads it, whichever line ends it was saved with."""
    if len(data) > MAX_BYTES:
        raise UsageError(f"The text {origin} is over the limit of {MAX_BYTES // 10**6} MB.")
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise UsageError(f"The text {origin} is not UTF-8. Save it again as UTF-8.") from None
    if "\0" in text:
        raise UsageError(
            f"The text {origin} holds NUL bytes, as UTF-16 does. Save it again as UTF-8."
        )
    return _corpus(text)


def find_corpus(
    source: TextSource,
    given: Path | None,
    folders: Iterable[Path],
    build_stand_in: Callable[[], str],
) -> Corpus:
    """The given text, else a verified copy in these folders or the cache, else the stand-in."""
    if given:
        corpus = read_corpus(given)
        if len(corpus.text) < MIN_CHARACTERS:
            raise UsageError(f"The text {given} has fewer than {MIN_CHARACTERS:,} characters.")
        if len(set(corpus.text)) > MAX_ALPHABET and not _verified(given, source.sha256):
            raise UsageError(f"The text {given} has more than {MAX_ALPHABET} distinct characters.")
        return Corpus(corpus.text, corpus.sha256, corpus.sha256 == source.stand_in_sha256)
    nearby = [
        path
        for folder in folders
        for path in (folder / source.name, *islice(folder.glob("*.txt"), 10))
    ]
    for path in (*nearby, _cached(source.sha256)):
        if copy := _verified(path, source.sha256):
            return copy
    if not source.stand_in_sha256:
        fetch = ", or run `grade-admin fetch` with this rubric" if source.url else ""
        raise UsageError(f"This rubric needs the text {source.name}. Pass it with --corpus{fetch}.")
    cached = _cached(source.stand_in_sha256)
    if not (stand_in := _verified(cached, source.stand_in_sha256)):
        stand_in = _corpus(build_stand_in())
        if stand_in.sha256 != source.stand_in_sha256:
            raise GraderError("The stand-in text does not match the rubric's stand_in_sha256.")
        with suppress(OSError):  # without a cache it is built each time
            write_atomically(cached, stand_in.text)
    return Corpus(stand_in.text, stand_in.sha256, stand_in=True)


def fetch_corpus(source: TextSource, url: str | None = None) -> Path:
    """Download the course text into the cache, if its hash is the rubric's."""
    import requests

    address = url or source.url
    if not (address and source.sha256):
        raise UsageError("The rubric gives no text.url and text.sha256 to fetch and verify.")
    try:
        with requests.get(address, timeout=30, stream=True) as response:
            response.raise_for_status()
            data = b"".join(islice(response.iter_content(10**5), MAX_BYTES // 10**5 + 1))
    except requests.RequestException as error:
        raise GraderError(f"Cannot download {address}: {error}") from None
    found = sha256(data)
    if source.sha256 not in (found, _decoded(data, address).sha256):
        raise GraderError(
            f"{address} is not the course text: its SHA-256 is {found}, not {source.sha256}. "
            "Nothing was saved."
        )
    write_atomically(_cached(source.sha256), data)
    return _cached(source.sha256)


def _corpus(text: str) -> Corpus:
    return Corpus(text, sha256(text))


def _cached(expected: str | None) -> Path:
    return cache_folder() / f"{expected}.txt"


def _verified(path: Path, expected: str | None) -> Corpus | None:
    """The hash may be the text's, or the file's as `sha256sum` prints it."""
    with suppress(UsageError, OSError):
        if expected and path.is_file():
            corpus = read_corpus(path)
            if expected == corpus.sha256 or expected == sha256(path.read_bytes()):
                return corpus
    return None
