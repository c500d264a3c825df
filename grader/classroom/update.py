"""One command's change to an output folder. Until it is committed, the folder is as it was."""

import errno
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from grader.cache import digest
from grader.classroom.adoption import adopt, is_same_attempt, was_graded_by, wrote_class_files
from grader.classroom.folder import ClassFolder
from grader.classroom.guards import refuse_foreign_files, refuse_inputs_among_outputs
from grader.classroom.ledger import OVERRIDES, Ledger
from grader.classroom.matching import recognizer
from grader.classroom.notes import on_changes, on_old_times, on_overrides, on_remembered_files
from grader.classroom.options import Options, rubric_for, settings_for, text_for
from grader.classroom.other_work import (
    refuse_other_download,
    refuse_other_rubric,
    refuse_other_term,
    refuse_worse_work,
)
from grader.classroom.own_files import ClassFiles, our_result, remove_report, set_strays_aside
from grader.classroom.record import ClassRecord, Graded, Settings, Store
from grader.classroom.reports import Reports
from grader.classroom.roll import Roll
from grader.classroom.roster import read_people
from grader.classroom.rows import Row, row_of
from grader.classroom.self_checks import make_room
from grader.errors import GraderError, UsageError, did_you_mean
from grader.files import printable
from grader.intake.collecting import Intake, collect
from grader.intake.hand_in import HandIn
from grader.intake.kept import keep, merge, restore
from grader.records.result import Result
from grader.report.pages import Pages
from grader.report.phrases import listed


@contextmanager
def updating(options: Options, tell: Callable[[str], None]) -> Iterator["Update"]:
    """One at a time for a folder. A command that is refused leaves no new folder behind."""
    refuse_inputs_among_outputs(options)
    store = Store(options.out)
    made = next((each for each in (store.out, store.folder) if not each.exists()), None)
    try:
        store.grading.acquire(blocking=False)
    except Timeout:
        tell(f"Waiting for another `grade` to finish in {store.out}.")
        store.grading.acquire()
    try:
        try:
            update = Update(options, store)
        except GraderError:
            if made and not store.file.exists():
                shutil.rmtree(store.folder, ignore_errors=True)
                with suppress(OSError):
                    made.rmdir()
            raise
        yield update
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise GraderError(
            f"The disk is full, so {store.out} is not up to date. Make room, and run the same "
            "command again."
        ) from None
    finally:
        store.grading.release()


class Update:
    """Making one checks every input. Then `take` a result for each of `to_grade`, and `commit`."""

    def __init__(self, options: Options, store: Store) -> None:
        self.options, self.store = options, store
        self.old = old = self._read()
        # Who checks one notebook after another means only what each command says.
        remembered = old.settings if old and (old.is_class or not options.paths) else None
        self.rubric = rubric_for(options, remembered, store)
        if old and remembered:
            refuse_other_rubric(old, self.rubric, options, store)
        self.corpus = text_for(options, remembered, self.rubric, store)
        settings = settings_for(options, remembered, self.rubric, self.corpus, store)
        self.basis = digest(settings.rubric.sha256, self.rubric.own_reference, self.corpus.sha256)

        # The hand-ins: those that were there, and those that this command names.
        had = old.graded if old else {}
        if remembered:
            self.intake, self.earlier = self._collect(settings, had), had
        else:
            had = {id_: each for id_, each in had.items() if self._fits(each)}
            self.intake = self._collect(settings, {})
            self.intake.hand_ins, self.earlier = make_room(self.intake.hand_ins, had)
        self._vacated = had.keys() - self.earlier.keys()
        kept = [keep(each, store.copies, self.rubric.limits) for each in self.intake.hand_ins]
        self.named = [each.id for each in kept]
        if remembered and not options.regrade:
            refuse_other_download(kept, self.earlier, store)
            if options.corpus and remembered.rubric.source and settings.text != remembered.text:
                refuse_other_term(kept, self.earlier, store)

        # The record as it will be, but for the new results.
        self.merged = merge([each.hand_in for each in self.earlier.values()], kept)
        self.record = self._planned(settings)
        self._remove()
        self._refuse_what_cannot_be_regraded()
        self.has_class_files = (
            self.record.is_class
            or any(path.is_dir() for path in options.paths)
            or bool(ClassFiles(store).written)
            or wrote_class_files(store.out)
        )
        known = {id_ for id_, each in self.earlier.items() if each.result}
        refuse_foreign_files(self.record, known, self.has_class_files, store)
        Ledger(store, Roll(store, self.record, self.rubric))  # a wrong row stops the command
        self.pages = Pages(self.rubric)

    def to_grade(self) -> list[HandIn]:
        """Those that were named, and those whose result no longer holds."""
        named = set(self.record.graded if self.options.regrade else self.named)
        return [
            restore(each.hand_in, self.store.copies)
            for id_, each in self.record.present.items()
            if each.hand_in.files and (id_ in named or each.basis != self.basis)
        ]

    def take(self, result: Result) -> None:
        id_ = result.submission
        graded, earlier = self.record.graded[id_], self.earlier.get(id_)
        attempts = earlier.attempts if earlier else ()
        if earlier and is_same_attempt(earlier, graded.hand_in, result, self.store):
            attempts = ()  # it takes the place of the one that 0.1.1 did not keep
        # A fault of ours is tried again by the next command.
        failed = any(problem.kind == "grader" for problem in result.problems)
        self.record.graded[id_] = graded.numbered(attempts).replace(
            result=self.store.keep_result(result), basis="" if failed else self.basis
        )

    def commit(self) -> tuple[ClassFolder, list[str]]:
        """The folder with all its files up to date, and what the user should be told."""
        store = self.store
        if not self.options.regrade:
            refuse_worse_work(self.merged.replaced, self.earlier, self.record.graded, store)
        with store.class_files, store.changing:
            if self.old and self.old.is_class:
                # Overrides that were there before this command are for the attempts before it.
                roll = Roll(store, self.old, store.rubric(self.old.settings))
                Ledger(store, roll, strict=False).save()
            before = Reports(store).rows or self._rows_on_disk()
            store.write(self.record)
            store.drop_unused(self.record)
            for id_ in self._vacated - self.record.graded.keys():
                remove_report(store.out / id_)
        folder = ClassFolder(store, self.pages)
        notes = list(on_remembered_files(self.record.settings, store))
        if self.earlier and self.record.is_class:
            notes += on_changes(self.merged, self.earlier, before, folder.rows())
        state = folder.state()
        notes += [*on_overrides(state), *state.roll.lateness.notes]
        if not (self.options.gradebook or self.options.roster):
            notes += on_old_times(self.merged, state.roll)
        if self.has_class_files:
            notes += set_strays_aside(store.out, folder.state().published.keys())
            notes += folder.write_class_files()
        folder.write_reports()
        return folder, notes

    def _read(self) -> ClassRecord | None:
        store, options = self.store, self.options
        old = store.read() or adopt(store, overrides_named=bool(options.overrides))
        if not (old or options.paths):
            raise UsageError(f"Name what to grade. Nothing was graded into {store.out} yet.")
        if old and (store.out / OVERRIDES).is_file():
            return old.replace(is_class=True)
        return old

    def _rows_on_disk(self) -> dict[str, Row]:
        """As 0.1.1 left them."""
        results = {id_: our_result(self.store.out / id_) for id_ in self.earlier}
        return {id_: row_of(each) for id_, each in results.items() if each}

    def _collect(self, settings: Settings, earlier: dict[str, Graded]) -> Intake:
        if not self.options.paths:
            return Intake()
        sheets = [self.store.path(each) for each in (settings.roster, settings.gradebook) if each]
        return collect(
            self.options.paths,
            self.rubric.limits.upload,
            self.store.out,
            on_roster=recognizer([person for path in sheets for person in read_people(path)[1]]),
            earlier=[restore(each.hand_in, self.store.copies) for each in earlier.values()],
            neighbours=self.options.trust,
        )

    def _planned(self, settings: Settings) -> ClassRecord:
        named, graded = set(self.named), {}
        for kept in self.merged.hand_ins:
            each = self.earlier.get(kept.id, Graded(hand_in=kept))
            graded[kept.id] = each.replace(
                hand_in=kept,
                fates=() if kept.files else each.fates,
                removed=each.removed and kept.id not in named,
            )
        is_class = (
            bool(self.old and self.old.is_class)
            or len(named) > 1
            or any(each.students for each in self.intake.hand_ins)
            or bool(settings.roster or settings.gradebook or settings.overrides)
            or (self.store.out / OVERRIDES).is_file()
        )
        ignored = (*(self.old.ignored if self.old and self.earlier else ()), *self.intake.ignored)
        return ClassRecord(
            settings=settings,
            is_class=is_class,
            graded=graded,
            ignored=tuple(dict.fromkeys(map(printable, ignored))),
        )

    def _remove(self) -> None:
        overrides = self.old.settings.overrides if self.old else ()
        files = {path for each in overrides for path in self.store.places(each)}
        for id_ in (name for name in self.options.remove if Path(name).resolve() not in files):
            if id_ not in self.record.graded:
                hint = did_you_mean(id_, self.record.present)
                raise UsageError(f"No submission has the id '{id_}'.{hint}")
            self.record.graded[id_] = self.record.graded[id_].replace(removed=True)

    def _fits(self, graded: Graded) -> bool:
        """Whether its result holds under this command's rubric and text."""
        if graded.hand_in.files:
            return graded.basis == self.basis
        return was_graded_by(self.store.result(graded), self.rubric, self.corpus)

    def _refuse_what_cannot_be_regraded(self) -> None:
        present = self.record.present.items()
        if ids := [id_ for id_, each in present if not (each.hand_in.files or self._fits(each))]:
            raise UsageError(
                f"{self.store.out} has results by another rubric or text, from a release that "
                f"kept no notebooks: {listed(ids)}. Name the --rubric and --corpus that they were "
                "graded by, or name their files too, so that they are graded again."
            )
