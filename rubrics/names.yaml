# Bigrams over a list of names. What is not given here is as in default.yaml.
extends: default
title: Bigrams over a list of names
reference: names

text:
  name: names.txt
  aliases: [names, makemore]
  sha256: 0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d

# These notebooks often go on to train a network, which is not graded.
limits:
  cell_timeout: 20
  timeout: 90
  training: 1
  memory: 2G

checks:
  vocabulary:
    task: 1
    points: 10
    next_step: Collect the distinct letters of the names, and add a token for the boundary.
  codec:
    task: 1
    points: 10
  counts:
    task: 2
    points: 20
    next_step: >-
      Put a boundary token before and after each name, and count each pair of adjacent tokens. Try
      your code on one name first.
  heatmap:
    task: 2
    points: 5
  probabilities:
    task: 3
    points: 20
  sample:
    task: 4
    points: 15
    next_step: Start at the boundary, draw letters until it comes again, and print at least three such names.
  loss:
    task: 5
    title: Loss over all names
    points: 20

diagnoses:
  missed_pairs:
    cause: A boundary token may be missing at one end of each name, or only some of the names were counted.
    next_step: A name of four letters has five pairs. List the pairs that your code makes from one name.
  transposed_counts:
    next_step: Make the current token the row, then check that the boundary's row counts the first letters.
