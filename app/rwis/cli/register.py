"""`rwis instrument`: the register, to and from a spreadsheet."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rwis.cli.connection import acting

commands = typer.Typer(help="Import and export the register of instruments.", no_args_is_help=True)


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


@commands.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="CSV or Excel, with the columns of `export`.")],
    date_order: Annotated[DateOrder | None, typer.Option(help="For dates such as 03/04/2027.")] = None,
    mapping: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file with the file's `encoding` or `sheet`.")
    ] = None,
) -> None:
    """Set makes, models, serial numbers and dates. An empty cell erases nothing."""
    from rwis.services.register.spreadsheet import import_register
    from rwis.sources import limits
    from rwis.sources.mapping import load_mapping

    limits.within(file.stat().st_size, limits.WORKBOOK_BYTES // 4, "bytes in a register", "split it")
    shape = load_mapping(mapping)
    with acting() as context:
        done = import_register(context, file.read_bytes(), date_order or shape.date_order, shape)
    if done.unused:
        typer.echo(f"Columns not used: {', '.join(done.unused)}", err=True)
    typer.echo(f"{done.changed:,} changed and {done.unchanged:,} unchanged instruments.")


@commands.command()
def export(file: Annotated[Path, typer.Argument(help="The CSV file to write.")]) -> None:
    """Write every instrument, to fill in and import again."""
    from rwis.services.register.instruments import InstrumentFilter
    from rwis.services.register.spreadsheet import export_register

    with acting() as context:
        file.write_bytes(export_register(context, InstrumentFilter()))
    typer.echo(f"Wrote {file}.")
