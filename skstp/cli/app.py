"""The list of commands, and how a run starts and ends."""

from collections.abc import Sequence
from typing import Annotated

import typer

import skstp
from skstp.cli import interrupt
from skstp.cli.console import describe_error, say, short_messages
from skstp.cli.demo import demo
from skstp.cli.evaluate import evaluate
from skstp.cli.export import export
from skstp.cli.follow import follow
from skstp.cli.propose import propose
from skstp.cli.segment import segment
from skstp.cli.startup import tune_process
from skstp.cli.tune import tune

app = typer.Typer(add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
for command in (propose, follow, export, segment, evaluate, tune, demo):
    app.command()(command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Find the objects in a video without knowing their classes.

    \b
    Examples:
      skstp demo
      skstp propose clip.mp4 -o results
      skstp propose --help
    """
    if version or context.invoked_subcommand is None:
        print(f"skstp {skstp.__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if arguments is None:  # the process is ours
        tune_process()
    with interrupt.watch(), short_messages():
        try:
            code = typer.main.get_command(app).main(arguments, "skstp", standalone_mode=False) or 0
        except Exception as error:
            code = getattr(error, "exit_code", 1)
            if not interrupt.pressed.is_set():
                say(f"error: {describe_error(error)}")
    return interrupt.EXIT_CODE if interrupt.pressed.is_set() else int(code)
