"""Words for a mistake in a mission: its key, and the likely fix."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from groundstation.mission.schema import Mission

_MAX_PROBLEMS = 10
_MAX_QUOTE = 100
_BEFORE_A_SECRET = re.compile(r"(?i)(://|(?:url|laptop|pass\w*)\W{0,3}?[=:]\s*).*")
"""A camera's address can hold a password, and a pairing code gets typed as the laptop's name."""
_SYNTAX_FIXES = {
    r"^```": "Remove the lines of backticks that were copied with it.",
    r"[“”‘’]": 'Use straight quotes: "like this".',  # noqa: RUF001
    r"\u00a0|\u200b": "The line holds an invisible special space. Type it again.",
    r'=\s*"[^"]*\\': "Write a path with / or between single quotes.",
    r"=\s*-?\d+,\d": "Write numbers with a decimal point, and without thousands marks.",
    r"=\s*-?(\.\d|\d+\.(?!\d)|0\d)": "Write a number as 0.5 or 5, with digits on both sides of any point.",
    r"=\s*-?[\d.]+\s*[a-zA-Z°]": "Write the number alone: its unit is in the key's name.",
    r"(?i)=\s*(true|false|yes|no)\s*(#|$)": "Write true or false, in small letters.",
    r"=\s*[A-Za-z]": 'Put text between quotes: "like this".',
    r"^\s*\w+\s*:": "Write key = value.",
}


def explain(error: ValidationError) -> list[str]:
    problems = error.errors(include_url=False)
    # A list whose only item is wrong is reported as too short as well.
    inner = {problem["loc"][:depth] for problem in problems for depth in range(len(problem["loc"]))}
    causes = [problem for problem in problems if problem["loc"] not in inner]
    return [_explain(problem) for problem in causes[:_MAX_PROBLEMS]]


def explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    if not (place := re.search(r"line (\d+)", str(error))):
        line = text.rstrip().rpartition("\n")[2]
    else:
        line = text.split("\n")[int(place[1]) - 1]
    line = line.strip()[:_MAX_QUOTE]
    fix = next((fix for pattern, fix in _SYNTAX_FIXES.items() if re.search(pattern, line)), "")
    shown = _BEFORE_A_SECRET.sub(r"\1…", line)
    return f"{str(error)[:300]}.\n    {shown}\n{fix}".rstrip()


def _explain(problem: ErrorDetails) -> str:
    names = [part[:_MAX_QUOTE] for part in problem["loc"] if isinstance(part, str)]
    number = next((part + 1 for part in problem["loc"] if isinstance(part, int)), None)
    key, given = ".".join(names), problem["input"]
    which = f" (Number {number} in its list.)" if number and number > 1 else ""
    if problem["type"] == "extra_forbidden":
        return f"{key} is not a known key. {_likely_key(names)}{which}"
    words = problem["msg"].removeprefix("Value error, ")
    if problem["type"] in ("literal_error", "enum") and isinstance(given, str):
        choices = re.findall(r"'(\w+)'", problem["ctx"]["expected"])
        words += "".join(
            f'. Did you mean "{each}"?' for each in difflib.get_close_matches(given[:_MAX_QUOTE], choices, 1)
        )
    elif problem["type"] == "tuple_type" and isinstance(given, dict):
        words = f"write [[{key}]], with double brackets, above each one"
    elif problem["type"] == "model_type" and isinstance(given, list):
        words = f"write [{key}], with single brackets"
    elif problem["type"] == "missing" and key == "goals":
        words += '. Add [[goals]], and under it photo = "your-photo.jpg"'
    elif key == "format":
        words = "this version of Groundstation reads format 1 alone"
    return ": ".join(filter(None, [key, words])) + "." * (not words.endswith("?")) + which


def _likely_key(names: list[str]) -> str:
    sections, (*section, name) = dict(_sections(Mission, ())), names
    known = sections.get(tuple(section), [])
    if homes := [".".join(path) for path, keys in sections.items() if name in keys]:
        return f"It belongs under [{homes[0]}]." if homes[0] else "It belongs at the top, above every [section]."
    likely = difflib.get_close_matches(name, known, 1) or [key for key in known if name in key.split("_")]
    return f"Did you mean {likely[0]}?" if likely else f"Here there may be: {', '.join(known)}."


def _sections(annotation: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield path, list(annotation.model_fields)
        for name, field in annotation.model_fields.items():
            yield from _sections(field.annotation, (*path, name))
    for inner in get_args(annotation):
        yield from _sections(inner, path)
