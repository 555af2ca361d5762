"""Users' text in a CSV file that someone will open in a spreadsheet."""


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{cell}" if cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@")) else cell


def from_text(cell: str) -> str:
    """A cell of one of our own exports, without the apostrophe that `as_text` gave it."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
