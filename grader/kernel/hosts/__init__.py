"""Imitates where notebooks are written: Colab, Kaggle, a GPU, a network."""
