# Points, limits, tolerances and every sentence of the feedback. docs/rubric.md explains each key.
format: 1
title: A bigram model from counts
reference: step1

text:
  name: input.txt
  aliases: [shakespear]
  url: https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt
  sha256: 86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed
  stand_in_sha256: b9670c529bbccff9f84938a22a8ae1717c39b5bb5baa3bbf8e2cc48dfcb6928a

limits:
  cell_timeout: 180  # seconds, not counting time spent waiting for a busy processor
  timeout: 600
  memory: 3G
  disk: 500M
  file_size: 200M
  output: 2M
  processes: 64
  upload: 100M
  unpacked: 300M

tolerances:
  number: 5.0e-6  # relative; the closest two losses differ by 2.8e-5
  drift: 5.0e-4   # for a value that matches nothing else, and that the twin run confirms
  table: 1.0e-4   # relative, for each entry; counts are exact
  sample: 1.0e-7  # the chance of refusing a right sampler

# On Gradescope only:
# late: {percent_per_day: 10, grace_minutes: 15, max_percent: 50}

checks:
  text:
    task: 1.1
    title: The text
    points: 3
    next_step: Read the whole file into one string, change nothing in it, and print its length.
  vocabulary:
    task: 1.2
    title: Vocabulary
    points: 5
    next_step: Collect the distinct characters of the text, and print how many there are.
  codec:
    task: 1.2
    title: Characters to ids and back
    points: 6
    next_step: Build both directions from the same list, and check that a phrase survives the round trip.
  counts:
    task: 1.3
    title: Pair counts
    points: 14
    next_step: >-
      Keep one count for each pair of adjacent characters, with the current character as the row.
      Try your code on a string short enough to count by hand.
  zero_cells:
    task: 1.3
    title: Empty cells
    points: 3
    next_step: Count the cells of the raw counts that are exactly zero, before any smoothing.
  heatmap:
    task: 1.3
    title: Heatmap
    points: 3
    next_step: Draw the whole table of counts as an image. A log scale shows the most.
  probabilities:
    task: 1.4
    title: Smoothed probabilities
    points: 15
    # partial_credit: {no_smoothing: 0.5}  # the share of the points that a mistake keeps
    next_step: >-
      Add one to every count, then turn each row into a distribution. Check that every row sums
      to 1 and that no entry is zero.
  sample:
    task: 1.5
    title: Sample
    points: 9
    next_step: >-
      Draw each character at random from the row of the one before it, and print at least 100 of
      them.
  loss:
    task: 1.6
    title: Loss on the full text
    points: 10
    next_step: >-
      Look up the probability of every transition in the text, and average minus their natural
      logarithms.
  loss_units:
    task: 1.6
    title: Bits and perplexity
    points: 4
    next_step: Convert your own loss in nats both to bits per character and to perplexity.
  uniform_loss:
    task: 1.6
    title: Uniform baseline
    points: 3
    next_step: Score a model that gives every character the same probability.
  loop_check:
    task: 1.6
    title: Loop check
    points: 1
    next_step: Work out the average loss over just the first 10,000 pairs.
  backwards_loss:
    task: 1.6
    title: Backwards loss
    points: 2
    next_step: Score the same table once more, with the current and next characters exchanged.
  mle_loss:
    task: 1.6
    title: Unsmoothed loss
    points: 2
    next_step: Normalize the raw counts with nothing added, and score that table on the full text.
  train_loss:
    task: 1.7
    title: Training loss
    points: 4
    next_step: Count and smooth on the first 90% of the text alone, and score that same 90%.
  val_loss:
    task: 1.7
    title: Validation loss
    points: 9
    next_step: Score the last 10% of the text with the model that was fitted on the first 90%.
  unseen:
    task: 1.7
    title: Unseen transitions
    points: 5
    next_step: Count the positions in the validation text whose pair has a raw training count of zero.
  mle_val_loss:
    task: 1.7
    title: Unsmoothed validation loss
    points: 2
    next_step: >-
      Score the validation text with the training counts normalized but not smoothed, and do not
      guard against a probability of zero.
  trigram_loss:
    task: extra
    title: Trigram loss
    points: 2
    extra_credit: true
    next_step: Condition on two characters, smooth by adding one, and fit and score on the full text.
  trigram_val_loss:
    task: extra
    title: Trigram validation loss
    points: 3
    extra_credit: true
    next_step: Fit the add-one trigram model on the first 90%, and score it on the last 10%.

# Where `observed` or `next_step` is left out, the general message or the check's own is used.
diagnoses:
  altered_text:
    title: The text was changed before counting
    observed: The text that you counted has {{ yours }}. The file has {{ right }}.
    cause: It was lower-cased, cut short, stripped, or lost its line ends after it was read.
    next_step: Use the string just as it comes from the file, and compare its length with the checkpoint.
  transposed_counts:
    title: Rows and columns are swapped in the counts
    observed: >-
      Your entry for {{ row }} followed by {{ column }} is {{ your_entry }}, but the text has that
      pair {{ right_entry }} times. It has the reverse pair {{ mirrored_entry }} times.
    cause: The next character is used as the row, and the current one as the column.
    next_step: Make the current character the row, then compare one entry with a count made by str.count.
  missed_pairs:
    title: Some pairs were not counted
    observed: >-
      Your counts add up to {{ total }}, but the text has {{ right_total }} pairs. For {{ row }}
      followed by {{ column }} you have {{ your_entry }} of {{ right_entry }}.
    cause: The pairs may be taken two at a time or line by line, or the loop may stop early.
    next_step: >-
      Pairs overlap: "abc" holds both "ab" and "bc". List the pairs that your code makes from a
      short string, then check the total.
  repeated_index_update:
    title: Repeated pairs were counted only once
    observed: Your counts hold only 0 and 1, and add up to {{ total }} instead of {{ right_total }}.
    cause: With whole tensors as indices, += changes each cell once, however often its pair occurs.
    next_step: Count in a loop, or look for an operation that accumulates. Then check the total.
  counted_twice:
    title: Every pair was counted twice
    observed: Your counts add up to {{ total }}, twice the {{ right_total }} pairs of the text.
    cause: The counting ran twice on one table, with no reset between.
    next_step: Create the table of zeros right before the code that fills it, and fill it once.
  columns_normalized:
    title: The wrong axis was normalized
    observed: >-
      The rows of your probabilities sum to between {{ smallest_row_sum }} and
      {{ largest_row_sum }}. Each should sum to 1.
    cause: >-
      The totals line up with the columns when you divide. That happens when keepdim is left out,
      or when the sum runs along the other dimension.
    next_step: >-
      Print the shape of the totals that you divide by, then check the row sums. The loss can look
      right either way, so it cannot confirm the fix.
  joint_normalized:
    title: Divided by the grand total
    observed: Your whole table sums to {{ total }}, where each of its {{ side }} rows should sum to 1.
    cause: That is the probability of a pair, not of the next character given the current one.
    next_step: Give each row its own total, then check the row sums.
  no_smoothing:
    title: No smoothing
    observed: The smallest of your probabilities is {{ smallest_entry }}. With add-one smoothing none is zero.
    cause: The raw counts were normalized with nothing added.
    next_step: Smooth the counts before you normalize them, then print the smallest entry.
  wrong_smoothing:
    title: The smoothing is not add-one
    observed: >-
      Your probability for {{ column }} after {{ row }} is {{ your_entry }}. With add-one smoothing
      it is {{ right_entry }}.
    cause: Another constant was added, or one was added twice, or it was added after dividing.
    next_step: Add exactly one to each count, once, before dividing. Work out one entry by hand to compare.
  unsmoothed_denominator:
    title: The row totals were not smoothed
    observed: The rows of your probabilities sum to as much as {{ largest_row_sum }}. Each should sum to 1.
    cause: One was added to every count, but the totals that you divide by do not include all those ones.
    next_step: Take the row totals after smoothing, then check the row sums.
  greedy_sampling:
    title: The sampler always takes the likeliest character
    observed: Every character of your sample is the likeliest one after the last. It begins {{ excerpt }}.
    cause: An argmax stands where a random draw should be.
    next_step: Draw from the row, with its entries as weights. Two seeds should give two different samples.
  context_ignored:
    title: The sampler ignores the current character
    observed: The characters of your sample do not depend on the ones before them. It begins {{ excerpt }}.
    cause: The current character is never updated, or the draw does not use its row.
    next_step: Print the row's index at each of the first few draws. It should be the character just drawn.
  wrong_log_base:
    title: The loss is not in nats
    cause: The logarithm has base 2 or 10.
    next_step: Use the natural logarithm, and convert to bits only afterwards.
  missing_minus:
    title: The loss has the wrong sign
    cause: This is the average log-likelihood. The loss is its negative.
    next_step: The logarithm of a probability is never positive, so check that your loss is.
  sum_not_mean:
    title: The loss is a sum, not an average
    cause: The total was not divided by the number of pairs.
    next_step: Average over the transitions. The result should be below the uniform model's loss.
  swapped_indices:
    title: The loss reads the table backwards
    cause: It looks up the current character in the row of the next one.
    next_step: Index the row by the current character. Check one transition by hand.
  wrong_units:
    title: A unit conversion is wrong
    cause: The conversion goes the wrong way, or pairs one unit with the other's base.
    next_step: >-
      A nat is more than a bit, so the loss in bits is the larger number. Perplexity undoes the
      logarithm in the same base. Try both on the uniform model, whose perplexity is its vocabulary size.
  validation_leak:
    title: The model has seen the validation text
    cause: You scored the model that was fitted on the whole text, validation part included.
    next_step: Count the first 90% alone, rebuild the probabilities from those counts, and score the last 10%.
  fit_on_validation:
    title: The model was fitted on the validation text
    cause: A new model was counted from the validation text and then scored on that same text.
    next_step: Keep the model from the first 90%, and change only the text that you score.
  wrong_split:
    title: The split is not the first 90% and the last 10%
    cause: Another share of the text was held out, or it was taken from another place.
    next_step: Print the lengths of both parts. The validation text is the final tenth, unshuffled.
  distinct_not_total:
    title: Each unseen pair was counted only once
    cause: You counted the different pairs, not how often they occur.
    next_step: Count every position in the validation text, repeats included.
  hard_coded:
    title: A result is typed, not computed
    observed: This value stayed the same when your notebook ran on a different text.
    cause: It is written in the code, or is worked out from numbers that are.
    next_step: >-
      Compute it from the text. You are welcome to keep the published number, to compare your own
      with.

messages:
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

  # A file that cannot be graded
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
  late: Handed in late by {{ days }} day(s) or part of one, which costs {{ percent }}% of the score.

  # Gradescope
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
