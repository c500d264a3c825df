"""The files that are about the whole class."""

from grader.classroom.feedback import Feedback
from grader.classroom.own_files import ClassFiles, set_aside
from grader.classroom.record import Store
from grader.classroom.state import State
from grader.classroom.tables import grades_csv, inputs_csv


def write_class_files(store: Store, state: State) -> list[str]:
    roll, overview, files = state.roll, state.overview, ClassFiles(store)
    rubric, settings = roll.rubric, roll.record.settings
    notes = files.write("grades.csv", grades_csv(overview, rubric))
    notes += files.write("inputs.csv", inputs_csv(overview, roll))
    notes += files.write("index.html", state.pages.render("index.html.j2", overview=overview))
    matched = roll.in_gradebook | state.with_grades(roll.absent_in_gradebook)
    if roll.gradebook:
        text, told = roll.gradebook.filled(
            overview.rows, matched, rubric, settings.cap, settings.reveal
        )
        notes += [*files.write("gradebook.csv", text), *told]
    elif (earlier := store.out / "gradebook.csv").exists():
        notes.append(f"{earlier} is not kept up to date until you name the export as --gradebook.")
    feedback = Feedback(roll.hand_ins, roll.in_gradebook or roll.matched, rubric, settings.reveal)
    target = store.out / "feedback.zip"
    if feedback.platforms:
        stamps = {id_: each.stamp for id_, each in state.published.items()}
        content = feedback.zipped(state.result, state.pages, stamps, target)
        notes += [*files.write(target.name, content), *feedback.notes(target)]
    elif target.name in files.written and target.exists():
        notes.append(f"Nobody is left for {target}, so it is now {set_aside(target, store.out)}.")
    return notes
