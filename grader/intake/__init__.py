"""From the files that people hand in to submissions.

Whose are they?    collecting, entries, sorter, naming, metadata, attempts, loose, ids -> hand_in
What is stored?    kept, places
What is in them?   submission, neighbours, notebook, scripts, syntax
"""
