"""Results go to standard output; progress and errors go to standard error."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from rich.console import Console

from planner.errors import InputError

FELL_SHORT, REFUSED = 1, 2
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Workers = Annotated[int | None, typer.Option(min=1, max=256, help="Processes to use.", show_default="one a core")]
PLAIN_PROGRESS_PERIOD_S = 15

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result, default=str))
        return
    for key, value in result.items():
        print(f"{key}: {round(value, 3) if isinstance(value, float) else value}")


def printable(text: str) -> str:
    """A log's words must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


@contextmanager
def refusing_bad_input(as_json: bool = False) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        console.print(str(error), style="red")
        if as_json:
            show({"error": str(error)}, as_json)
        raise typer.Exit(REFUSED) from error


@contextmanager
def progress_report() -> Iterator[Callable[[str, int, int], None]]:
    """Bars on a terminal; elsewhere, a line now and then."""
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    tasks: dict[str, TaskID] = {}
    printed_s = time.monotonic()

    def report(title: str, done: int, total: int) -> None:
        nonlocal printed_s
        if title not in tasks:
            tasks[title] = bars.add_task(title, total=total, completed=done)
        bars.update(tasks[title], completed=done)
        if not console.is_terminal and (done == total or time.monotonic() - printed_s > PLAIN_PROGRESS_PERIOD_S):
            printed_s, left_s = time.monotonic(), bars.tasks[tasks[title]].time_remaining
            console.print(f"{title}: {done}/{total}" + (f", {left_s / 60:.1f} min left" if left_s else ""))

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:
        yield report
