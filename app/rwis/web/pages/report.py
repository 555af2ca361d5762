"""The network report for a period."""

from codecs import BOM_UTF8

from fastapi import Response

from rwis.services.exports import csv_lines
from rwis.services.reports import Grouping, ReportQuery, network_report, report_rows
from rwis.services.stations import choices
from rwis.web.paging import leaf
from rwis.web.routes import pages
from rwis.web.visits import Reader

router = pages()
_ROWS = 50


@router.get("/ui/report")
def report_page(visit: Reader) -> Response:
    query = visit.query(ReportQuery)
    with visit.read() as context:
        report = network_report(context, query)
        rows = leaf(visit, list(report.by_station.items()), _ROWS)
        return visit.page(
            context, "report.html", query=query, choices=choices(context), report=report, rows=rows
        )


@router.get("/ui/report.csv")
def report_csv(visit: Reader, by: Grouping = "sensor") -> Response:
    with visit.read() as context:
        report = network_report(context, visit.query(ReportQuery))
    name = f"{'simulated-' if visit.service.simulated else ''}report-by-{by}-{report.start}-{report.end}.csv"
    return Response(
        BOM_UTF8 + csv_lines(report_rows(report, by)),
        media_type="text/csv",
        headers={"content-disposition": f'attachment; filename="{name}"'},
    )
