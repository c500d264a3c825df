# A bigram trained by gradient descent. What is not given here is as in default.yaml.
extends: default
title: A bigram model trained by gradient descent
reference: step2

text:
  name: input.txt
  aliases: [shakespear]
  url: https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt
  sha256: 86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed
  stand_in_sha256: b9670c529bbccff9f84938a22a8ae1717c39b5bb5baa3bbf8e2cc48dfcb6928a

limits:
  training: 5  # seconds of each statement for any other network; the bigram is never stopped

checks:
  vocabulary:
    task: 2.1
    points: 5
  codec:
    task: 2.1
    points: 5
  model:
    task: 2.2
    title: The model and its loss
    points: 15
    next_step: >-
      Make a trainable table with a row and a column for each character. Take the current
      character's row as logits, and compute their cross-entropy with the next character.
  examples:
    task: 2.3
    title: Inputs and targets
    points: 10
    next_step: Decode a few inputs and their targets. Each target should be the character that follows.
  training:
    task: 2.4
    title: Gradient steps
    points: 20
    next_step: In each step, clear the gradient, compute the loss, call backward, and update the table.
  fit:
    task: 2.4
    title: Loss of the trained table
    points: 20
    next_step: Plot the loss against the step, and train until it is flat, a little below 2.5.
  val_loss:
    task: 2.5
    title: Validation loss
    points: 15
    next_step: >-
      Train on the first 90% of the text. Then compute the loss on the last 10%, all at once or as
      the mean of several batches.
  sample:
    task: 2.6
    title: Sample
    points: 10
    next_step: >-
      After training, draw each character at random from the softmax of the row of the one before
      it, and print at least 100 of them.

diagnoses:
  softmax_twice:
    title: Softmax is applied twice
    observed: Your table's gradient is that of a loss which takes the softmax of probabilities.
    cause: Cross-entropy applies a softmax itself, and was given probabilities in place of logits.
    next_step: Give it the table's rows as they are. Keep the softmax for sampling.
  wrong_axis:
    title: Softmax is over the wrong axis
    observed: In your loss, the probabilities of the next character do not add up to 1 for each input.
    cause: The softmax, or the sum that it divides by, does not run over the next character.
    next_step: Normalize over the last axis, then check that each example's probabilities add up to 1.
  targets_not_shifted:
    title: Each target is its own input
    observed: Your table was trained to predict the character that it is given.
    cause: The inputs and the targets are cut from the same positions of the text.
    next_step: Take the targets one position later, then decode a few of both and compare.
  no_zero_grad:
    title: The gradient is never cleared
    observed: After each update, the old gradient was still there when the next one was added to it.
    cause: Each new gradient is added to the old one, and nothing in the loop resets it.
    next_step: Call zero_grad() on the optimizer, or reset the table's gradient yourself, once in every step.
  no_update:
    title: The table is never updated
    observed: Gradients were computed, but they did not change the table. Its loss is {{ yours }}.
    cause: >-
      The update may be missing, or step may lack its parentheses. Or the optimizer holds another
      model's parameters, or the gradient is cleared just before the update.
    next_step: Print one entry of the table before and after a step. It should change.
  gradient_ascent:
    title: The steps go uphill
    observed: Your updates raise the loss, which went from {{ first_loss }} to {{ yours }}.
    cause: A minus sign is missing, in the update or in the loss.
    next_step: Subtract the gradient of the negative log-likelihood, times the learning rate.
  not_trained:
    title: The table was not trained
    observed: No gradient of a loss was ever taken for this table.
    cause: Its entries were set directly, or the training loop is missing.
    next_step: Start from zeros or random numbers, and let gradient steps find the entries.
  too_few_steps:
    title: Training ended too early
    observed: On the whole text, your table's loss fell from {{ first_loss }} to {{ yours }}. It should be {{ checkpoint }}.
    cause: There were too few steps for this learning rate, or the steps are too noisy to settle.
    next_step: If the curve is still falling, train for longer or raise the learning rate. If it jumps about, lower it.
  diverged:
    title: Training diverged
    observed: On the whole text, your table's loss was {{ first_loss }} before training, and is {{ yours }} after it.
    cause: The learning rate is probably too large.
    next_step: Divide the learning rate by ten until the loss falls steadily.
  validation_leak:
    observed: Your table was trained on pairs that occur only in the last 10% of the text.
    cause: The training examples come from the whole text, or were shuffled before it was split.
    next_step: Split the text first, and draw every training batch from its first 90%.
  fit_on_validation:
    title: The model was trained on the validation text
    observed: All of your training examples come from the last 10% of the text.
    cause: The training slice is the same as the validation slice, or the two are swapped.
    next_step: Print the lengths of both parts, and train on the longer, first one.
  hard_coded:
    observed: The value {{ yours }} does not come from your model.
    next_step: Compute it from your trained table and the last 10% of the text.
