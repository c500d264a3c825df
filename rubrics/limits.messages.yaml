# A statement that met a limit
cell_timeout: This statement was stopped, because it needs more than the time limit of {{ limit }} for one cell.
timeout: The notebook was stopped at its overall time limit of {{ limit }}. Later cells did not run.
training: Training was stopped after the {{ limit }} that this rubric allows it. It is not graded.
time_next: Look for a loop that never ends, or do the work with whole-array operations.
training_next: Nothing needs to change.
memory: The cell ran out of memory. The limit is {{ limit }}.
memory_next: Look for a very large table or a list that keeps growing. If the notebook needs this much, ask your instructor.
disk: The cell was stopped for writing too much. The disk limit is {{ limit }}.
processes: The cell was stopped for starting more than the limit of {{ limit }} processes.
crash: The kernel died in this cell.
kernels: The kernel was lost so many times that this cell and those after it were not run.
kernels_next: Fix the statements above, then restart the kernel and run all cells.
crash_next: Remove or change this line, then restart the kernel and run all cells.

# Gradescope
students_move: It is your move. This 0 stands only until you submit a notebook that can be run.
instructors_move: It is your instructor's move, so please tell them. This 0 is not your grade.
not_final: >-
  This grade is not final. Your notebook ran out of memory, but it was given less than this
  assignment allows. It is your instructor's move, so please tell them.
marked_by_staff: >-
  Your instructor marks this question, for {{ points }} points that are not in the score above.
  {{ prompt }} {% if answer %}Your answer seems to be: {{ answer }}{% else %}No answer was found.{% endif %}
staff_small_container: >-
  This container has {{ has }} of memory, and the rubric needs {{ needs }}. Raise it in the
  autograder's settings, or lower limits.memory in the rubric.
staff_not_final: This grade is not final. Run the autograder again once the container has enough memory.
staff_review: "Please review{% if check %} {{ check }}{% endif %}: {{ reason }}"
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
