"""Commands import their heavy parts only when they run, so that --help answers at once."""

import typer

from groundstation.cli import (
    check,
    drilling,
    flying,
    learning,
    preparing,
    reporting,
    reviewing,
    serving,
    simulating,
    supervising,
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(flying.demo)
app.command()(flying.fly)
app.command("open")(flying.open_window)
app.command()(supervising.supervise)
app.command()(serving.serve)
app.command()(serving.pair)
app.command()(simulating.sim)
app.command()(check.check)
app.command()(reviewing.review)
app.command()(reviewing.ask)
app.command()(reporting.report)
app.command()(reporting.export)
app.command()(reporting.attach)
app.add_typer(preparing.models, name="models")
app.command()(preparing.doctor)
app.command()(drilling.drill)
drilling.bench.command()(reporting.review)
drilling.bench.command()(serving.planner)
drilling.bench.command()(serving.scaling)
drilling.bench.command()(serving.accuracy)
app.add_typer(drilling.bench, name="bench")
app.command()(learning.dataset)
app.command()(learning.train)
app.add_typer(learning.evaluate, name="evaluate")


@app.callback(invoke_without_command=True)
def main(context: typer.Context) -> None:
    """Fly a PX4 quadrotor to where a photo was taken. With no command, open the window."""
    if context.invoked_subcommand is None:
        flying.open_window()
