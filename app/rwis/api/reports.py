from typing import Annotated

from fastapi import APIRouter, Query

from rwis.api.calls import Reader
from rwis.api.exports import Csv, download
from rwis.services.report.availability import Availability, Grouping, Report, ReportQuery
from rwis.services.report.before_winter import WinterList, WinterQuery, before_winter

router = APIRouter(tags=["reports"])


class TableQuery(ReportQuery):
    by: Grouping = "instrument"


@router.get("/reports/availability")
def availability(call: Reader, query: Annotated[ReportQuery, Query()]) -> Availability:
    """Readings delivered and good, and times to acknowledge and repair, with each figure's definition."""
    with call.read(query) as context:
        return Report(context, query).whole()


@router.get("/reports/availability.csv", response_class=Csv, status_code=200)
def availability_table(call: Reader, query: Annotated[TableQuery, Query()]) -> Csv:
    """The same figures in one grouping, for a spreadsheet."""
    with call.read(query) as context:
        report = Report(context, query)
    return download(context.service, report.file_name(query.by), iter([report.csv(query.by)]))


@router.get("/reports/before-winter")
def winter_list(call: Reader, query: Annotated[WinterQuery, Query()]) -> WinterList:
    """By district and in route order: what is open, drifting, overdue for calibration or not checkable."""
    with call.read(query) as context:
        return before_winter(context, query)
