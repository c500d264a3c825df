# Written by `grade-admin reference`, for people. Grading computes these afresh.
format: 1
text:
  sha256: 0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d
  characters: 228145
  distinct: 27
libraries:
  torch: 2.13.0
  numpy: 2.4.6
checks:
  loss: 2.4545768
figures: {}
