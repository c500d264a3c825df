# The messages as `grade-admin init` 0.1.1 copied them into rubrics. Never shown, and never edited:
# they tell an instructor's own wording from a copy of ours, and a retired name from a misspelt one.
