# The messages as `grade-admin init` 0.1.1 copied them into rubrics. Never shown, and never edited:
# they tell an instructor's own wording from a copy of ours, and a retired name from a misspelt one.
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
problem_title: Code cell {{ cell }} did not finish
error_next: Fix this error, then restart the kernel and run all cells.
out_of_order_next: >-
  The notebook is graded from top to bottom, and this name is not defined by then. Put the cells
  in order, then restart and run all before you hand it in.
input_next: Nobody can type an answer during grading. Put the value in the code instead.
import_next: Check the spelling. If it is right, the grader lacks this package, so ask your instructor.
cell_timeout: The cell was stopped at the time limit of {{ limit }} for one cell.
timeout: The notebook was stopped at its overall time limit of {{ limit }}. Later cells did not run.
training: Training was stopped after the {{ limit }} that this rubric allows it. It is not graded.
time_next: Look for a loop that never ends, or do the work with whole-array operations.
training_next: Nothing needs to change, unless a graded result comes later in the same cell.
memory: The cell ran out of memory. The limit is {{ limit }}.
memory_next: Look for a very large table or a list that keeps growing. If the notebook needs this much, ask your instructor.
disk: The cell was stopped for writing too much. The disk limit is {{ limit }}.
processes: The cell was stopped for starting more than the limit of {{ limit }} processes.
crash: The kernel died in this cell.
kernels: The kernel was lost so many times that this cell and those after it were not run.
kernels_next: Fix the cells above, then restart the kernel and run all cells.
crash_next: Remove or change this line, then restart the kernel and run all cells.
empty: "{{ file }} is empty. Save the notebook, and hand it in again."
cut_off: "{{ file }} is cut off, as after an incomplete download. Download the notebook again, and hand that in."
conflict: "{{ file }} holds a Git merge conflict. Resolve it, check that the notebook opens, and hand it in again."
html: "{{ file }} is a web page (HTML), not a notebook. Download the .ipynb file itself, and hand that in."
pdf: "{{ file }} is a PDF, which cannot be run. Hand in the .ipynb file."
lfs_pointer: "{{ file }} is only a Git LFS pointer. Hand in the notebook itself."
other_format: "{{ file }} is not a Jupyter notebook. Hand in the .ipynb file, alone or in a .zip."
language: "{{ file }} is written in {{ detail }}, and only Python is graded. Hand in a Python notebook."
damaged: "{{ file }} cannot be read ({{ detail }}). Save or zip it again, without a password, and hand that in."
too_large: "{{ file }} is over the limit of {{ limit }}. Clear the outputs, leave out data files, and hand it in again."
no_notebook: "{{ file }} holds no notebook. Hand in your .ipynb file."
grader_fault: >-
  The grader failed on this submission ({{ detail }}). That is not the student's fault, and no
  score was given. The instructor needs to look at it.
stand_in: >-
  The course text was not at hand, so this ran on a stand-in: gibberish with the same statistics
  and the same checkpoints.
chosen: "Of several notebooks, {{ file }} was graded, because {{ reason }}. Not graded: {{ others }}."
chosen_readable: it could be read
chosen_notebook: it is a notebook and not an export
chosen_reads_text: it reads the text
chosen_final: its name says that it is final
chosen_not_draft: its name does not mark it as a draft
chosen_longest: it has the most code
chosen_first: nothing told them apart and it comes first
superseded: "The latest attempt was graded. Not graded: {{ others }}."
late: Handed in late by {{ days }} day(s) or part of one, which costs {{ percent }}% of the score.
students_move: It is your move. This 0 stands only until you submit a notebook that can be run.
instructors_move: It is your instructor's move, so please tell them. This 0 is not your grade.
unfinished_fault: >-
  Not graded: the grader itself failed. That is not your fault, and this 0 is not your grade.
  It is your instructor's move, so please tell them.
unfinished_memory: >-
  Not graded: the run was killed, most likely because it ran out of memory. Nothing was judged
  wrong, and this 0 is not your grade. If your notebook builds something very large, shrink it
  and submit again. Otherwise ask your instructor to give this assignment more memory.
unfinished_time: >-
  Not graded: the grader ran out of time. This 0 is not your grade. Submit again, and if this
  repeats, it is your instructor's move, so please tell them.
