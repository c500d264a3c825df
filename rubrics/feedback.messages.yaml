# A check without a diagnosis
wrong_title: "{{ title }}: not the expected value"
wrong_number: Your value is {{ yours }}, where {{ right }} is expected.
wrong_table: >-
  {{ wrong_cells }} of its {{ cells }} cells differ. The furthest off is {{ row }} followed by
  {{ column }}: {{ your_entry }}, where {{ right_entry }} is expected.
wrong_value: What your notebook computed here does not match the expected result.
wrong_cause: This is none of the mistakes that the grader knows by name.
missing_title: "{{ title }}: not found"
missing: No value in a fresh run of your notebook matches this result.
missing_number: No value in a fresh run of your notebook matches the checkpoint, {{ checkpoint }}.
missing_cause: The task may not be done yet. Saved outputs, markdown and comments do not count.
missing_after_problem: Code cell {{ cell }} did not finish, so the code for this may never have run.
missing_after_limit: Code cell {{ cell }} met a limit, so this was perhaps never computed. It was not judged wrong.
carried: "Right, given the earlier mistake: {{ earlier }}"
carried_unnamed: Right, given an earlier result of yours.

# A cell that did not finish
problem_title: Code cell {{ cell }} did not finish
error_next: Fix this error, then restart the kernel and run all cells.
out_of_order_next: >-
  The notebook is graded from top to bottom, and this name is not defined by then. Put the cells
  in order, then restart and run all before you hand it in.
input_next: Nobody can type an answer during grading. Put the value in the code instead.
import_next: Check the spelling. If it is right, the grader lacks this package, so ask your instructor.
