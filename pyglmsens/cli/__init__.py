"""The command line. Commands import what they need when they run, so that --help stays quick."""

import gc
from typing import Annotated

import typer

from pyglmsens import __version__
from pyglmsens.cli import analyze, compare, predict, run, sample, validate
from pyglmsens.cli.shell import guarded

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS = (
    analyze.demo,
    sample.sample,
    run.run,
    analyze.analyze,
    predict.predict,
    validate.validate,
    compare.compare,
    validate.doctor,
)
for command in _COMMANDS:
    app.command()(guarded(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pyglmsens {__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Say which of a simulator's inputs matter, by how much and how surely."""


def main() -> None:
    gc.set_threshold(50_000)  # loading the libraries makes many objects and little garbage
    app(prog_name="pyglmsens")
