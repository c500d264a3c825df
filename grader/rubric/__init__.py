"""What a rubric holds, how it is read, and how its sentences are filled in."""
