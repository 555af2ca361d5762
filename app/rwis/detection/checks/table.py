"""Every check, the most specific first: of those that hold a sensor's alert, the first names the fault."""

from typing import Any

from rwis.detection.checks.between_hours import BetweenHoursCheck
from rwis.detection.checks.consistency import ConsistencyCheck
from rwis.detection.checks.device import DeviceCheck
from rwis.detection.checks.drift.check import DriftCheck
from rwis.detection.checks.events.check import EventCheck
from rwis.detection.checks.not_fitted import NotFittedCheck
from rwis.detection.checks.protocol import Check
from rwis.detection.checks.range import RangeCheck
from rwis.detection.checks.residuals.check import PatternCheck
from rwis.detection.checks.residuals.gross import GrossErrorCheck
from rwis.detection.checks.silence.check import SilenceCheck
from rwis.detection.checks.station_record.check import StationRecordCheck
from rwis.detection.checks.stuck import StuckCheck
from rwis.detection.checks.votes.classes import ClassCheck
from rwis.detection.checks.votes.jumps import JumpCheck
from rwis.detection.checks.votes.sequences import SequenceCheck

CHECKS: tuple[type[Check[Any]], ...] = (
    NotFittedCheck,
    DeviceCheck,
    RangeCheck,
    StuckCheck,
    PatternCheck,
    EventCheck,
    GrossErrorCheck,
    DriftCheck,
    ConsistencyCheck,
    JumpCheck,
    ClassCheck,
    SequenceCheck,
    BetweenHoursCheck,
    StationRecordCheck,
    SilenceCheck,
)

NAMES = [check.name for check in CHECKS]
CAUSES = {cause.name: cause for check in CHECKS for cause in check.causes}
CAUSE_OF_CODE = {cause.code: cause for cause in CAUSES.values()}
