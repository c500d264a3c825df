# Written by `grade-admin reference`, for people. Grading computes these afresh.
format: 1
text:
  sha256: 86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed
  characters: 1115394
  distinct: 65
libraries:
  torch: 2.13.0
  numpy: 2.4.6
checks: {}
figures:
  bound: 2.65
  best_possible_loss: 2.4525654
