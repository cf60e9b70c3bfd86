"""Changes the values in a TOML text, and leaves its comments, order and spelling as their author had them.

The text is cut at its headers, so that the comments above a [[goals]] move with that goal, which tomlkit alone
does not do. tomlkit edits only the blocks that change, so a large fence costs nothing until it is edited.
"""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import tomlkit

Values = dict[str, Any]
_HEADER = re.compile(r"""[ \t]*\[\[?([\w."' \t]+)\]\]?\s*(#.*)?$""")
_MAX_INLINE_ROWS = 4


@dataclass(eq=False)
class _Block:
    path: tuple[str, ...]
    head: str = ""
    """The header, and the comments right above it."""
    body: str = ""
    tail: str = "\n"
    """Blank lines, and comments that touch no header."""


def rewrite(text: str, old: Values, new: Values) -> str:
    """`old` is what the text says now, defaults included."""
    blocks = _split(text)
    _update(blocks, (), old, new)
    return "".join(block.head + block.body + block.tail for block in blocks).strip("\n") + "\n"


def _split(text: str) -> list[_Block]:
    blocks = [_Block((), tail="")]
    loose: list[str] = []
    for line in text.rstrip("\n").split("\n"):
        if header := _HEADER.match(line):
            attached = len(loose)
            while attached and loose[attached - 1].strip() and (len(blocks) > 1 or blocks[0].body):
                attached -= 1
            blocks[-1].tail = "".join(loose[:attached])
            path = tuple(part.strip("\"' \t").lower() for part in header[1].split("."))
            blocks.append(_Block(path, "".join(loose[attached:]) + line + "\n"))
            loose = []
        elif line.strip()[:1] in ("", "#"):
            loose.append(line + "\n")
        else:
            blocks[-1].body += "".join(loose) + line + "\n"
            loose = []
    blocks[-1].tail = "".join(loose) + "\n"
    return blocks


def _update(blocks: list[_Block], path: tuple[str, ...], old: Values, new: Values) -> None:
    for key, value in _changes(old, new).items():
        block = next((each for each in blocks if each.path == path), None)
        inner = (*path, key)
        is_inline = block and re.search(rf"""(?im)^\s*["']?{key}["']?\s*[.=]""", block.body)
        if not is_inline and isinstance(value, dict):
            _update(blocks, inner, old.get(key) or {}, value)
        elif not is_inline and (_is_tables(value) or _is_tables(old.get(key))):
            _update_tables(blocks, inner, old.get(key) or [], value)
        else:
            if not block:
                blocks.insert(_place_for(blocks, path), block := _Block(path, f"[{'.'.join(path)}]\n"))
            _edit(block, {key: old.get(key)}, {key: value})


def _update_tables(blocks: list[_Block], path: tuple[str, ...], old: list[Values], new: list[Values]) -> None:
    spare = list(zip((block for block in blocks if block.path == path), old, strict=False))
    place = blocks.index(spare[0][0]) if spare else _place_for(blocks, path)
    blocks[:] = [block for block in blocks if block.path != path]
    found: dict[int, tuple[_Block, Values]] = {}
    for identity in (repr, _likeness, lambda values: repr(values | {"photo": None})):
        for index, values in enumerate(new):
            match = next((each for each in spare if identity(each[1]) == identity(values)), None)
            if match and index not in found:
                found[index] = match
                spare.remove(match)
    for index, values in enumerate(new):
        block, before = found.get(index) or (_Block(path, f"[[{'.'.join(path)}]]\n"), {})
        _edit(block, before, values)
        blocks.insert(place + index, block)
    blocks[place + len(new) - 1].tail += "".join(block.tail.lstrip("\n") for block, _ in spare)


def _likeness(values: Values) -> str:
    """An edited goal is known by its photo, and an edited zone by its kind of shape."""
    return PurePosixPath(values["photo"]).name if "photo" in values else repr([*_changes({}, values)])


def _place_for(blocks: list[_Block], path: tuple[str, ...]) -> int:
    """After the rest of its section, or else at the end."""
    return 1 + max((index for index, block in enumerate(blocks) if block.path[:1] == path[:1]), default=len(blocks) - 1)


def _edit(block: _Block, old: Values, new: Values) -> None:
    if _changes(old, new):
        document = tomlkit.parse(block.body)
        _merge(document, old, new)
        block.body = document.as_string()


def _merge(table: Any, old: Values, new: Values) -> None:
    for key, value in _changes(old, new).items():
        spelled = next((each for each in table if each.lower() == key), key)
        if isinstance(value, dict) and spelled in table:
            _merge(table[spelled], old.get(key) or {}, value)
        elif value is None:
            table.pop(spelled, None)
        else:
            table[spelled] = _item(value)


def _changes(old: Values, new: Values) -> Values:
    """Nothing is written for an empty value that was not there before."""
    return {
        key: value
        for key, value in new.items()
        if value != old.get(key) and (old.get(key) is not None or value not in ("", []))
    }


def _is_tables(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in _changes({}, value).items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array.multiline(len(value) > _MAX_INLINE_ROWS and isinstance(value[0], list | dict))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e9 else value
