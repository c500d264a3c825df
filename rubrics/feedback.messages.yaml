# A check without a diagnosis
wrong_title: "{{ title }}: not the expected value"
wrong_number: Your value is {{ yours }}, where {{ right }} is expected.
wrong_table: >-
  {{ wrong_cells }} of its {{ cells }} cells differ. The furthest off is {{ row }} followed by
  {{ column }}: {{ your_entry }}, where {{ right_entry }} is expected.
wrong_value: What your notebook computed here does not match the expected result.
wrong_cause: The mistake is most likely on this line, or in the few that lead to it.
missing_title: "{{ title }}: not found"
missing: No value in a fresh run of your notebook matches this result.
missing_number: No value in a fresh run of your notebook matches the checkpoint, {{ checkpoint }}.
missing_cause: No code that ran has the inputs of this task. Saved outputs, markdown and comments do not count.
missing_after_problem: Code cell {{ cell }} did not finish, so the code for this may never have run.
missing_after_limit: Code cell {{ cell }} met a limit, so this was perhaps never computed. It was not judged wrong.
carried: "Right, given the earlier mistake: {{ earlier }}"
carried_unnamed: Right, given an earlier result of yours.

failed_title: "{{ title }}: the statement failed"
failed: "{{ error }}"
failed_cause: This statement did not finish, so its result was never computed.
missing_evidence: The notebook computed more than the grader could record, so this may have been missed. Your instructor has been told.

# What is true of a wrong value
remark_wrong_size: Your table is {{ size }}, where {{ right_size }} is expected.
remark_not_numbers: "{{ count }} of its entries are NaN or infinite, as after dividing by zero."
remark_all_alike: Every entry of your table is {{ entry }}.
remark_rows_off: The rows of your table sum to between {{ smallest_row_sum }} and {{ largest_row_sum }}. Each should sum to 1.
remark_not_inverse: This map, and the one the other way, do not undo each other for every character.
remark_rows_alike: Every row of your table is the same.
remark_outline: Your value is a {{ type }} of size {{ size }}, which does not hold what this task asks for.
remark_nothing: Your value is None. A function may lack its return, or a method such as sort may work in place.
remark_method: Your value is a method, not its result. A call needs brackets.
remark_partly_scored: Your value, {{ yours }}, is the loss of only the first {{ count }} pairs. On all of them it is {{ right }}.
remark_guarded: Your value is {{ yours }}, where {{ right }} is expected. It is what results when {{ constant }} keeps each probability away from zero.
remark_too_short: Your sample is too short. Its length is {{ length }}, and it begins {{ excerpt }}.
remark_still_ids: Your sample is still ids, not characters. It begins {{ excerpt }}.
remark_not_the_chain: Your sample does not follow the rows of your table. It begins {{ excerpt }}.
remark_not_reset: You got {{ yours }}. That is what comes out when the training pairs are added to the counts of the whole text, and not to an empty table.
remark_wrong_input: It is computed from {{ input }}, which does not hold what this task needs. With that put right, your code gives the right result.
remark_wrong_again: It is still wrong once your earlier mistake is put right, so it has one of its own.
remark_by_chance: It has the expected value, but is not computed from what this task needs.
remark_unfollowing: It has the right value on the course text, but not on another text, so it does not follow from the text.

# The usual slips
hint_other_inputs: It is not computed from all that this task needs. Check which table and which part of the text go into it.
hint_no_return: Your function {{ function }} has no return, so calling it gives None.
hint_floor_division: The operator // rounds down to a whole number. Ordinary division is /.
hint_one_operator: One operator or sign in this line is all that has to change.
hint_one_sign: A minus sign is all that this line lacks.
hint_one_copy: This line changes a table in place, or gives it a second name, where a new table is needed. Later code sees the changed one.
hint_one_self: The first parameter of a method must be self.
hint_one_number: One number in this line is all that has to change.
hint_one_index: One index or slice in this line is all that has to change.
hint_one_name: One name in this line is all that has to change. Check what each of them holds at this point.
hint_one_indent: The indentation of this line is all that has to change. Check which block it belongs in.
hint_out_of_order: The notebook is graded from top to bottom, and {{ name }} is not defined until code cell {{ cell }}. Put the cells in order, then restart and run all.
hint_near_miss: Nothing is called {{ name }}. Did you mean {{ nearest }}?
hint_undefined: Nothing defines {{ name }} before this line. Its cell or its import may have been deleted.
hint_shadowed: Code cell {{ cell }}, line {{ line }} uses {{ name }} as a variable, which hides Python's own {{ name }}. Rename that variable.
hint_string_index: A character is used as an index. Turn it into its id first.
hint_float_index: An index must be a whole number. Wrap it in int(), or divide with //.
hint_input: Nobody can type an answer during grading. Put the value in the code instead.
hint_import: Check the spelling. If it is right, the grader lacks this package, so ask your instructor.

# A statement that did not finish
problem_title: A statement in code cell {{ cell }} did not finish
error_next: Fix this error, then restart the kernel and run all cells.

# Why a person should look
doubt_typed: "{{ title }}: shown as a result, but typed."
doubt_noted: "{{ title }}: the published value is in the code, perhaps as a note. No points were given."
doubt_unfollowing: "{{ title }}: right on the course text, but wrong on another. No points were given."
doubt_undecided: "{{ title }}: could not be shown to be computed. The points were given."
doubt_written_again: "{{ title }}: wrong, and written like an earlier wrong result. It was carried as the same mistake."
doubt_entangled: "{{ title }}: comes from an earlier wrong result, but no repair restored it. No points were given."
doubt_unrepaired: "{{ title }}: comes from an earlier wrong result that could not be put right for a trial. The points were given."
doubt_unnamed: "{{ title }}: wrong, as is a related result, and neither mistake has a name. They may have one cause."
doubt_unplaced: "{{ title }}: not found, but a result that nothing explains stands where it would be."
doubt_runner_up: "{{ title }}: another mistake explains it as well."
doubt_package: "{{ title }}: needs a package that is not installed ({{ detail }})."
doubt_limit: "Points were lost, and a limit was met: {{ detail }}"
doubt_lost_evidence: Points were lost, and some of what the notebook computed was not recorded.
doubt_no_code: The notebook has no code.
