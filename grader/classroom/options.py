"""What a command asks for, and the settings that follow from it and from what is remembered."""

import os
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
    name = options.rubric or (old and old.rubric.source) or None
    if old and not options.rubric and _is_gone(old.rubric):
        if store.rubric(old).reference_file:
            raise UsageError(
                f"{store.out} was graded by {name}, which is gone. Name it with --rubric."
            )
        rubric = store.rubric(old)
        rubric = rubric.model_copy(update={"messages": built_in_messages() | rubric.messages})
    else:
        rubric = load_rubric(name)
    return rubric.with_limits(**limits_for(options, old))


def text_for(options: Options, old: Settings | None, rubric: Rubric, store: Store) -> Corpus:
    if options.corpus or not (old and old.text and store.rubric(old).text == rubric.text):
        return corpus_for(rubric, options.corpus, options.paths)
    return read_corpus(store.path(old.text))


def settings_for(options: Options, old: Settings | None, rubric: Rubric, store: Store) -> Settings:
    """All but the text. Each file is read where the user has it, so that an error names that."""
    source = rubric.path.stem if rubric.path.parent == BUILT_IN else str(rubric.path)
    templates = sorted(rubric.path.parent.glob("templates/*"))
    changes = {
        "rubric": store.keep_rubric(rubric, source),
        "look": digest([(each.name, file_state(str(each))) for each in templates]),
        "limits": limits_for(options, old),
        "cap": options.cap,
        "reveal": options.reveal,
        "overrides": _overrides(options, old, store),
    }
    if options.roster:
        read_people(options.roster)
        changes["roster"] = _copy(options.roster, store)
    path = options.gradebook or (old and old.gradebook and store.path(old.gradebook))
    if path and (options.gradebook or options.column):
        header = [name.strip() for name in read_people(path)[0].header]
        remembered = old.column if old and old.column in header else None
        gradebook = read_gradebook(path, options.column or remembered, rubric)
        changes["column"] = header[gradebook.column]
        changes["gradebook"] = options.gradebook and _copy(options.gradebook, store)
    given = {name: value for name, value in changes.items() if value is not None}
    return Settings.model_validate(dict(old or {}) | given)


def on_remembered_files(settings: Settings, store: Store) -> list[str]:
    notes = []
    if _is_gone(settings.rubric):
        notes.append(f"{settings.rubric.source} is gone, so the folder's copy of it was used.")
    for each in settings.overrides:
        if not (path := store.out / each.source).is_file():
            notes.append(f"{path} is gone, so the folder's copy of it was used.")
    for option, copy in (("--roster", settings.roster), ("--gradebook", settings.gradebook)):
        if (
            copy
            and copy.source
            and file_state(str(store.out / copy.source)) not in ("", copy.sha256)
        ):
            notes.append(
                f"{store.out / copy.source} has changed. Name it with {option} to use it as it "
                "is now."
            )
    return notes


def _is_gone(rubric: Copy) -> bool:
    return os.path.isabs(rubric.source) and not os.path.isfile(rubric.source)


def _overrides(options: Options, old: Settings | None, store: Store) -> tuple[Copy, ...]:
    copies = {each.source: each for each in (old.overrides if old else ())}
    remembered = [path for name in copies if (path := store.out / name).is_file()]
    fresh = [_copy(path, store) for path in (*remembered, *options.overrides)]
    copies |= {each.source: each for each in fresh if each.source != OVERRIDES}
    return tuple(copies.values())


def _copy(path: Path, store: Store) -> Copy:
    """One that lies in the folder is remembered from there, so that the folder can be moved."""
    whole, out = path.resolve(), store.out.resolve()
    source = whole.relative_to(out) if whole.is_relative_to(out) else whole
    return store.keep(read_file(path), str(source))
