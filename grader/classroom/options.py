"""What a command asks for, and the settings that follow from it and from what is remembered."""

from dataclasses import dataclass, field
from pathlib import Path

from grader.cache import digest, file_state
from grader.classroom.gradebook import read_gradebook
from grader.classroom.ledger import OVERRIDES
from grader.classroom.record import Copy, Settings, Store
from grader.classroom.roster import read_people
from grader.classroom.spreadsheet import read_file
from grader.corpus import Corpus, read_corpus
from grader.errors import UsageError
from grader.pipeline import corpus_for
from grader.rubric.loading import BUILT_IN, built_in_messages, load_rubric
from grader.rubric.schema import Rubric


@dataclass(frozen=True)
class Options:
    """None leaves a setting as the folder remembers it."""

    paths: list[Path]
    out: Path
    rubric: str | None = None
    corpus: Path | None = None
    limits: dict[str, float | str | None] = field(default_factory=dict)
    roster: Path | None = None
    gradebook: Path | None = None
    column: str | None = None
    cap: bool | None = None
    reveal: bool | None = None
    overrides: tuple[Path, ...] = ()
    remove: tuple[str, ...] = ()
    regrade: bool = False
    trust: bool = False


def limits_for(options: Options, old: Settings | None) -> dict[str, str]:
    given = {name: str(value) for name, value in options.limits.items() if value is not None}
    return (old.limits if old else {}) | given


def rubric_for(options: Options, old: Settings | None, store: Store) -> Rubric:
    """The remembered file is read again, so that an edit of it counts."""
    if options.rubric or not old:
        rubric = load_rubric(options.rubric)
    elif not old.rubric.from_out:
        rubric = load_rubric(old.rubric.source)
    elif originals := store.originals(old.rubric):
        rubric = load_rubric(originals[0])
    else:
        rubric = store.rubric(old)
        if rubric.reference_file:
            raise UsageError(
                f"{store.out} was graded by {rubric.path}, which is gone. Name it with --rubric."
            )
        rubric = rubric.replace(messages=built_in_messages() | rubric.messages)
    return rubric.with_limits(**limits_for(options, old))


def text_for(options: Options, old: Settings | None, rubric: Rubric, store: Store) -> Corpus:
    if options.corpus or not (old and old.text and store.rubric(old).text == rubric.text):
        return corpus_for(rubric, options.corpus, options.paths)
    return read_corpus(store.path(old.text))


def settings_for(
    options: Options, old: Settings | None, rubric: Rubric, corpus: Corpus, store: Store
) -> Settings:
    """Each file is read where the user has it, so that an error names that."""
    templates = sorted(rubric.path.parent.glob("templates/*"))
    changes = {
        "rubric": _rubric_copy(options, old, rubric, store),
        "look": digest([(each.name, file_state(str(each))) for each in templates]),
        "limits": limits_for(options, old),
        "cap": options.cap,
        "reveal": options.reveal,
        "overrides": _overrides(options, old, store),
    }
    if options.roster:
        read_people(options.roster)
        changes["roster"] = store.keep(read_file(options.roster), options.roster)
    if options.gradebook:
        changes["column"] = _column(options.gradebook, options, old, rubric)
        changes["gradebook"] = store.keep(read_file(options.gradebook), options.gradebook)
    elif options.column and old and old.gradebook:
        changes["column"] = _column(store.path(old.gradebook), options, old, rubric)
    given = {name: value for name, value in changes.items() if value is not None}
    text = None if corpus.stand_in else store.keep(corpus.text.encode())
    return Settings.model_validate(dict(old or {}) | given | {"text": text})


def _column(gradebook: Path, options: Options, old: Settings | None, rubric: Rubric) -> str:
    header = [name.strip() for name in read_people(gradebook)[0].header]
    remembered = old.column if old and not options.column else None
    if remembered and remembered not in header:  # it may be another assignment's export
        raise UsageError(
            f"{gradebook} has no column '{remembered}', which was filled in so far. Say which to "
            "fill, with --column."
        )
    return header[read_gradebook(gradebook, options.column or remembered, rubric).column]


def _rubric_copy(options: Options, old: Settings | None, rubric: Rubric, store: Store) -> Copy:
    content = rubric.model_dump_json().encode()
    if rubric.path.parent == BUILT_IN:
        return store.keep(content).replace(source=rubric.path.stem)
    if old and not options.rubric:
        return _renewed(old.rubric, content, store)
    return store.keep(content, rubric.path)


def _overrides(options: Options, old: Settings | None, store: Store) -> tuple[Copy, ...]:
    """One that is named again keeps its turn. One in a copied course replaces its original."""
    named = {path.resolve(): path for path in options.overrides}
    removed = {Path(name).resolve() for name in options.remove}
    copies = []
    for each in old.overrides if old else ():
        there = store.originals(each)
        if removed.intersection(store.places(each)) or named.keys() & there[1:]:
            continue
        if there:
            each = _renewed(each, read_file(named.pop(there[0], there[0])), store)
        copies.append(each)
    named.pop((store.out / OVERRIDES).resolve(), None)  # which is always read
    return (*copies, *(store.keep(read_file(path), path) for path in named.values()))


def _renewed(copy: Copy, content: bytes, store: Store) -> Copy:
    return copy.replace(sha256=store.keep(content).sha256)
