"""What the checks on events can find."""

from rwis.detection.verdicts import Cause

EVENT_CAUSES: tuple[Cause, ...] = ()
