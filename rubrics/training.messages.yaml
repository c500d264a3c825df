# What is true of a trained model, or of what a notebook reports about it
remark_no_model: A fresh run of your notebook has no trainable model of the kind that this task asks for.
remark_another_loss: Your table's gradient is not that of the mean of minus the log-probability of each target.
remark_no_examples: No loss was differentiated, so no inputs and targets were trained on.
remark_wrong_examples: Many of your (input, target) pairs are not a character and the one that follows it in the text.
remark_never_changed: No gradient step changed your model, so there is no trained one to measure.
remark_above_bound: The grader finds a loss of {{ yours }} for your model. It should be {{ checkpoint }}.
remark_no_held_out_loss: No number in a fresh run of your notebook is the trained model's loss on the held-out text.
remark_other_text: Your value, {{ yours }}, is not computed on the held-out text. There, your model's loss is {{ right }}.
remark_one_batch: Your value, {{ yours }}, is the loss of a single batch. On all of the held-out text, your model's loss is {{ right }}.
remark_other_loss: Your value is {{ yours }}, but on the held-out text your trained model's loss is {{ right }}.
remark_typed_loss: The value {{ yours }} is written in the code. It is not computed from your model.
remark_no_sample: No text that your notebook shows was drawn from the trained model.

# Its likely cause
hint_another_loss: The loss may lack its logarithm, or compare the rows with something other than the targets.
hint_wrong_examples: The inputs and the targets may be swapped, more than one position apart, or picked separately.
hint_never_changed: The training loop is missing, or it does not update this model.
hint_above_bound: There may be too few steps, a learning rate that does not suit them, or too small a model.
hint_other_text: Its examples come from another part of the text.
hint_one_batch: One batch is too few examples. Score them all, or take the mean of many batches.
hint_other_loss: It may come from another model or an earlier step, or be computed differently from the training loss.
hint_typed_loss: A number from an earlier run was copied into the code.

# Why a person should look
doubt_other_model: "{{ title }}: something was trained, but not a model that the grader can question."
doubt_another_loss: "{{ title }}: the gradient is that of no loss function that the grader knows. No points were given."
doubt_near_bound: "{{ title }}: just outside the bound, so another seed might pass."
doubt_near_loss: "{{ title }}: near the model's loss, but not shown to be that on all the held-out text. No points were given."
