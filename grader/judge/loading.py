"""Loads the reference that a rubric names, and holds the rubric to it."""

import importlib
import importlib.util
import pkgutil
import sys
import traceback
from difflib import get_close_matches

from grader.checks import Assignment
from grader.errors import did_you_mean
from grader.records.findings import HARD_CODED
from grader.rubric.schema import Rubric

BUILT_IN = "grader.reference"


def load_assignment(rubric: Rubric) -> Assignment:
    assignment = _import(rubric)
    ids = [check.id for check in assignment.checks]
    named = {
        mistake.diagnosis
        for check in assignment.checks
        for mistake in check.mistakes
        if mistake.diagnosis
    }
    for id_ in rubric.computed_checks:
        if id_ not in ids:
            raise rubric.error(
                ("checks", id_), f"The reference has no such check.{did_you_mean(id_, ids)}"
            )
    for diagnosis in sorted({*named, HARD_CODED} - set(rubric.diagnoses)):
        for misspelt in get_close_matches(diagnosis, set(rubric.diagnoses) - named, n=1):
            raise rubric.error(
                ("diagnoses", misspelt), f"Unknown diagnosis.{did_you_mean(misspelt, [diagnosis])}"
            )
        raise rubric.error(("diagnoses",), f"There is no wording for the mistake '{diagnosis}'.")
    return assignment


def _import(rubric: Rubric) -> Assignment:
    key = ("reference",)
    if path := rubric.reference_file:
        spec = importlib.util.spec_from_file_location(f"_reference_{path.stem}", path)
        if not (path.is_file() and spec and spec.loader):
            raise rubric.error(key, f"There is no file {path}.")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            raise rubric.error(
                key, f"It failed to load.\n{''.join(traceback.format_exception(error)[-3:])}"
            ) from None
    else:
        folders = pkgutil.iter_modules(importlib.import_module(BUILT_IN).__path__)
        names = [each.name for each in folders if each.name != "common"]
        if rubric.reference not in names:
            raise rubric.error(
                key,
                f"Name a built-in reference or a .py file.{did_you_mean(rubric.reference, names)}",
            )
        module = importlib.import_module(f"{BUILT_IN}.{rubric.reference}.checks")
    assignment = getattr(module, "ASSIGNMENT", None)
    if not isinstance(assignment, Assignment):
        raise rubric.error(key, "The module must define ASSIGNMENT = Assignment(...).")
    return assignment
