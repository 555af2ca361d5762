"""The availability report for a period, and the list before winter."""

from fastapi import Response

from rwis.services.report.availability import DEFINITIONS, Grouping, Report, ReportQuery
from rwis.services.report.before_winter import WinterQuery, before_winter
from rwis.services.stations import choices
from rwis.web.paging import leaf
from rwis.web.routes import pages
from rwis.web.visits import Reader

router = pages()
_ROWS = 50


@router.get("/ui/report")
def report_page(visit: Reader, by: Grouping = "station") -> Response:
    query = visit.query(ReportQuery)
    with visit.read() as context:
        report = Report(context, query)
        shown = {"report": report, "by": by, "rows": leaf(visit, report.lines(by), _ROWS)}
        return visit.page(
            context, "report.html", query=query, choices=choices(context), definitions=DEFINITIONS, **shown
        )


@router.get("/ui/report.csv")
def report_csv(visit: Reader, by: Grouping = "sensor") -> Response:
    with visit.read() as context:
        report = Report(context, visit.query(ReportQuery))
    return visit.download(report.file_name(by), report.csv(by))


@router.get("/ui/before-winter")
def winter_page(visit: Reader) -> Response:
    query = visit.query(WinterQuery)
    with visit.read() as context:
        found = before_winter(context, query)
        return visit.page(context, "before_winter.html", query=query, choices=choices(context), found=found)
