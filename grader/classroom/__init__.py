"""The output folder as a class's record. `update.py` changes it, and `folder.py` reads it.

A command         options, guards, other_work, self_checks, update, notes
What is stored    record, ledger, own_files, adoption
Who is who        spreadsheet, roster, matching, roll
A grade           late, overrides, standing, state
What is written   rows, reports, overview, class_files, columns, gradebook, feedback
"""
