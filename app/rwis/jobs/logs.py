"""One line per event on standard error: JSON for a log collector, or text for a person at a terminal."""

import logging
import sys

import structlog
from structlog.typing import EventDict

from rwis.settings import Settings


def _without_colours(logger: object, method: str, event: EventDict) -> EventDict:
    """uvicorn adds a second copy of its message, with terminal escapes."""
    event.pop("color_message", None)
    return event


def configure_logs(settings: Settings) -> None:
    """Render all of the standard library's logging; what a call passes as `extra` becomes fields."""
    readable = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.processors.TimeStamper("iso", key="time"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(),
            _without_colours,
            # A plain traceback: a rich one would show local variables, and those hold secrets.
            structlog.processors.format_exc_info,
        ],
        processor=structlog.dev.ConsoleRenderer(
            colors=False, timestamp_key="time", exception_formatter=structlog.dev.plain_traceback
        )
        if readable
        else structlog.processors.JSONRenderer(),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # Other libraries stay at warnings, because below that they log URLs and SQL parameters.
    for name in ("rwis", "uvicorn"):
        logging.getLogger(name).setLevel(settings.log_level.upper())
    # It warns whenever a job is still busy at its next turn, which is how the schedule works.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
