extends: default  # for the limits, the tolerances and the general wording
title: The entropy of letters
reference: letters.py
text: {name: input.txt}
checks:
  alphabet: {title: Alphabet, points: 2, next_step: Collect the distinct characters.}
  shares: {title: Shares, points: 4, next_step: Divide each count by the length of the text.}
  entropy: {title: Entropy, points: 4, next_step: Average minus the natural log of the shares.}
diagnoses:
  percent:
    title: The shares are percentages
    observed: They add up to {{ total }}.
    cause: They were multiplied by 100.
