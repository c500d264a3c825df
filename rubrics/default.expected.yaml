# Written by `grade-admin reference`, for people. Grading computes these afresh.
format: 1
text:
  sha256: 86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed
  characters: 1115394
  distinct: 65
libraries:
  torch: 2.13.0
  numpy: 2.4.6
checks:
  zero_cells: 2822
  loss: 2.4549432
  loss_units:
    bits per character: 3.5417343
    perplexity: 11.6457717
  uniform_loss: 4.1743873
  loop_check: 2.4527054
  backwards_loss: 4.6646522
  mle_loss: 2.4525654
  val_loss: 2.4818894
  train_loss: 2.4545714
  unseen: 187
  mle_val_loss: .inf
  trigram_loss: 1.9531696
  trigram_val_loss: 2.0684205
figures:
  pairs: 1115393
  q: 609
  q_then_u: 609
  ever_followed_by_space: 46
  percent_after_capital:
    capital: 51.0038984
    lower_case: 32.8965455
    colon: 6.9168714
  train_characters: 1003854
  validation_characters: 111540
  distinct_unseen: 23
  commonest_unseen:
    SP: 63
    EB: 42
    NZ: 37
  unsmoothed_train_loss: 2.4519134
  trigram_train_loss: 1.9526444
  trigram_unseen: 1553
