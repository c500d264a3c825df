# A file that cannot be graded
empty: "{{ file }} is empty. Save the notebook, and hand it in again."
cut_off: "{{ file }} is cut off, as after an incomplete download. Download the notebook again, and hand that in."
conflict: "{{ file }} holds a Git merge conflict. Resolve it, check that the notebook opens, and hand it in again."
html: "{{ file }} is a web page (HTML), not a notebook. Download the .ipynb file itself, and hand that in."
pdf: "{{ file }} is a PDF, which cannot be run. Hand in the .ipynb file."
lfs_pointer: "{{ file }} is only a Git LFS pointer. Hand in the notebook itself."
other_format: "{{ file }} is not a Jupyter notebook. Hand in the .ipynb file, alone or in a .zip."
language: "{{ file }} is written in {{ detail }}, and only Python is graded. Hand in a Python notebook."
marimo: "{{ file }} is a marimo app, whose cells run only inside marimo. Export it with `marimo export ipynb {{ file }} -o notebook.ipynb`, and hand that in."
damaged: "{{ file }} cannot be read ({{ detail }}). Save or zip it again, without a password, and hand that in."
too_large: "{{ file }} is over the limit of {{ limit }}. Clear the outputs, leave out data files, and hand it in again."
no_notebook: "{{ file }} holds no notebook. Hand in your .ipynb file."
grader_fault: >-
  The grader failed on this submission ({{ detail }}). That is not the student's fault, and no
  score was given. The instructor needs to look at it.

# Notes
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
