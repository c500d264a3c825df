"""Reads a rubric from YAML, with errors that give the file, the line and the nearest valid name."""

import os
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from grader.errors import RubricError, UsageError, did_you_mean
from grader.files import decode
from grader.rubric.schema import Key, Places, Rubric, located_error
from grader.rubric.wording import check_wording, still_valid

BUILT_IN = Path(str(files("grader.rubrics")))
DEFAULT = "default"
RELEASED_MESSAGES = "messages-0.1.1.released.yaml"
MAX_NODES = 20_000


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml") if "." not in path.stem)


def message_files() -> list[Path]:
    return sorted(BUILT_IN.glob("*.messages.yaml"))


def built_in_messages() -> dict[str, str]:
    return {key: text for path in message_files() for key, text in _parse(path, {}).items()}


def load_rubric(name: str | Path | None = None) -> Rubric:
    """Load a rubric by its file, or a built-in one by its name."""
    path = _locate(str(name or DEFAULT), Path())
    if not path:
        hint = did_you_mean(str(name).lower(), built_in_names())
        raise UsageError(f"There is no rubric file or built-in rubric called {name}.{hint}")
    places: Places = {}
    content = _read(path, places)
    # A stored rubric keeps working when a release has something new to say.
    messages = built_in_messages()
    own = content.get("messages", {})
    released = _parse(BUILT_IN / RELEASED_MESSAGES, {}) if own else {}
    content["messages"] = messages | still_valid(own, released, messages)
    try:
        rubric = Rubric.model_validate(content)
    except ValidationError as invalid:
        raise located_error(path, places, *_explained(invalid, content)) from None
    rubric._path, rubric._places = path, places
    for id_, check in rubric.checks.items():
        if bool(check.prompt) != check.manual:
            problem = "A written question has both 'manual: true' and a 'prompt'."
            raise rubric.error(("checks", id_), problem)
        if not check.manual and not check.next_step:
            raise rubric.error(("checks", id_, "next_step"), "This key is required.")
    # The built-in sentences are checked by the tests, not at each start.
    if any(file.parent != BUILT_IN for file in rubric.files):
        check_wording(rubric, messages, _built_in_rubrics)
    return rubric


def _built_in_rubrics() -> list[Rubric]:
    return [load_rubric(name) for name in built_in_names()]


def _explained(invalid: ValidationError, content: dict[str, Any]) -> tuple[Key, str]:
    # A misspelt key is also a missing one, and the misspelling is the cause.
    error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = error["loc"]
    if error["type"] == "extra_forbidden":
        return key, f"Unknown key.{did_you_mean(str(key[-1]).lower(), _valid_keys(key[:-1]))}"
    if error["type"] == "value_error":
        return key, str(error["ctx"]["error"])
    in_entry = len(key) > 1 and key[0] in ("checks", "diagnoses")
    hint = did_you_mean(key[1], set(content[str(key[0])]) - {key[1]}) if in_entry else ""
    if error["input"] is None and in_entry and len(key) == 2:
        return key, f"There is no such entry to remove.{hint}"
    if error["input"] is None:
        return key, "This key needs a value."
    if error["type"] == "missing":
        return key, "This key is required." + (hint and f" If '{key[1]}' is misspelt:{hint}")
    return key, f"{error['msg']}, not {str(error['input'])[:60]!r}."


def _valid_keys(section: Key) -> list[str]:
    if not section:
        return [*Rubric.model_fields, "extends"]
    kind: Any = Rubric.model_fields[str(section[0])].annotation
    record = next(each for each in (kind, *get_args(kind)) if hasattr(each, "model_fields"))
    return list(record.model_fields)


def _locate(name: str, folder: Path) -> Path | None:
    if name in built_in_names():
        return BUILT_IN / f"{name}.yaml"
    return (folder / name).resolve() if os.path.isfile(folder / name) else None


def _parse(path: Path, places: Places) -> dict[str, Any]:
    """One file. `places` is given the line of each key."""
    try:
        source = decode(path.read_bytes()).replace("\xa0", " ")  # as copied from a web page
        root = yaml.compose(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        problem = getattr(error, "problem", None) or str(error)
        hint = "Indent with spaces, not tabs, and quote text that starts with { or holds ': '."
        raise RubricError(
            f"{path}, line {line}: This is not valid YAML: {problem}. {hint}"
        ) from None
    content = root and _plain(root, (), path, places, iter(range(MAX_NODES)))
    if not isinstance(content, dict):
        raise RubricError(f"{path}, line 1: A rubric is a mapping, with keys such as 'checks'.")
    for section in ("text", "limits", "tolerances", "checks", "diagnoses", "messages"):
        if content.get(section, {}) is None:  # a heading whose lines are all commented out
            del content[section]
        elif not isinstance(content.get(section, {}), dict):
            problem = "This holds lines of the form 'name: value', indented below it."
            raise located_error(path, places, (section,), problem)
    return content


def _read(path: Path, places: Places, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file, merged over those that it extends. `children` are those that extend it."""
    own: Places = {}
    content = _parse(path, own)
    if parent_name := content.pop("extends", None):
        parent_path = _locate(str(parent_name), path.parent)
        if not parent_path or parent_path in (path, *children):
            hint = did_you_mean(str(parent_name).lower(), built_in_names())
            raise located_error(path, own, ("extends",), f"No other rubric has this name.{hint}")
        parent = _read(parent_path, places, (*children, path))
        if content.get("reference", parent.get("reference")) != parent.get("reference"):
            # Another assignment: the parent's text and its other checks mean nothing here.
            listed = content.get("checks") or {}
            parent["checks"] = {id_: parent.get("checks", {}).get(id_, {}) for id_ in listed}
            parent.pop("text", None)
        content = _merged(parent, content)
    places.update(own)
    return content


def _plain(node: yaml.Node, key: Key, path: Path, places: Places, allowance: Iterator[int]) -> Any:
    """The node with scalars left as text, so that `1.10` and `5e-6` mean what their key needs."""
    if next(allowance, None) is None or len(key) > 8:
        raise located_error(path, places, key[:3], "The rubric is too large, or refers to itself.")
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value.strip()
    if isinstance(node, yaml.SequenceNode):
        return [
            _plain(item, (*key, at), path, places, allowance) for at, item in enumerate(node.value)
        ]
    content = {}
    for name_node, value in node.value:
        if not isinstance(name_node, yaml.ScalarNode):
            problem = "A key is a plain name. Quote text that starts with { or [."
            raise RubricError(f"{path}, line {name_node.start_mark.line + 1}: {problem}")
        name = name_node.value.strip()
        places[*key, name] = path, name_node.start_mark.line + 1
        if name in content:
            raise located_error(path, places, (*key, name), "This key is given twice.")
        content[name] = _plain(value, (*key, name), path, places, allowance)
    return content


def _merged(parent: Any, child: Any) -> Any:
    if not (isinstance(parent, dict) and isinstance(child, dict)):
        return child
    merged = {**parent, **{name: _merged(parent.get(name), value) for name, value in child.items()}}
    return {
        name: value for name, value in merged.items() if value is not None or name not in parent
    }


def standalone_yaml(rubric: Rubric) -> str:
    """The rubric as one file that extends nothing, and expects its reference beside it."""
    content = rubric.model_dump(mode="json", exclude_defaults=True)
    if rubric.reference_file:
        content["reference"] = rubric.reference_file.name
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=100)


def rubric_schema() -> dict[str, Any]:
    """Of the file as it is written, where any key may be left to the rubric that it extends."""
    schema = Rubric.model_json_schema()
    schema["properties"]["extends"] = {"type": "string"}
    schema["if"] = {"required": ["extends"]}
    schema["else"] = {"required": [key for key in schema.pop("required") if key != "messages"]}
    for section in schema["$defs"].values():
        section.pop("required", None)
    schema["$defs"]["Criterion"]["properties"]["task"]["type"] = ["string", "number"]
    checks = schema["properties"]["checks"]
    checks["additionalProperties"] = {"anyOf": [checks["additionalProperties"], {"type": "null"}]}
    return schema
