"""Prometheus metrics: this process's requests, and the service's state as the database has it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from rwis.detection.verdicts import STATUSES
from rwis.errors import UnavailableError
from rwis.services import alerts, health, stations, training
from rwis.services.context import Context, Service
from rwis.services.incidents import count_queues
from rwis.services.queries import Paged

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Traffic:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        seconds = Histogram(
            "rwis_http_request_seconds",
            "Time to answer a request.",
            ("method", "route", "status"),
            buckets=_BUCKETS,
            registry=self.registry,
        )
        self.series = cache(seconds.labels)


@dataclass
class _Gathered:
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def exposition(service: Service, traffic: Traffic) -> bytes:
    try:
        with service.read() as context:
            families = list(_state(context))
    except UnavailableError:
        families = []
    families.append(_gauge("database_up", "Whether the database answers.", "", {"": bool(families)}))
    return generate_latest(traffic.registry) + generate_latest(_Gathered(families))


def _state(context: Context) -> Iterator[Metric]:
    now = health.health(context)
    feeds, jobs = {feed.name: feed for feed in now.feeds}, {job.name: job for job in now.jobs}
    sensors = stations.count_monitored(context)
    runs = training.list_runs(context, Paged(limit=1)).items
    for name, meaning, value in (
        ("simulated", "Whether the network is the demo's.", now.simulated),
        ("scored_hour_timestamp_seconds", "The last hour that has verdicts.", now.as_of),
        ("stale", "Whether scoring is overdue.", now.stale),
        ("model_version", "The live model version.", now.model_version),
        ("model_damaged", "Whether the live version cannot be loaded.", now.model_damage is not None),
        (
            "training_failed",
            "Whether the newest training run failed.",
            any(r.state == "failed" for r in runs),
        ),
        ("notifications_waiting", "Notifications not yet sent.", now.notifications_waiting),
    ):
        yield _gauge(name, meaning, "", {"": value})
    yield _gauge("sensors", "Monitored sensors.", "status", {name: sensors[name] for name in STATUSES})
    yield _gauge("alerts", "Open and acknowledged alerts.", "severity", alerts.count_unclosed(context))
    yield _gauge("incidents", "Open and acknowledged incidents.", "queue", count_queues(context))
    yield _gauge(
        "check_ok", "The checks of /readyz.", "check", {n: c.state == "ok" for n, c in now.checks.items()}
    )
    yield _gauge(
        "feed_up", "Whether a feed is up to date.", "feed", {n: f.state == "ok" for n, f in feeds.items()}
    )
    yield _gauge(
        "feed_lag_seconds", "Age of the newest reading.", "feed", {n: f.lag_seconds for n, f in feeds.items()}
    )
    yield _gauge(
        "job_failing",
        "Whether its last turn failed.",
        "job_name",
        {n: bool(j.error) for n, j in jobs.items()},
    )
    yield _gauge(
        "job_seconds", "How long its last turn took.", "job_name", {n: j.seconds for n, j in jobs.items()}
    )
    successes = {name: job.last_success for name, job in jobs.items()}
    yield _gauge("job_success_timestamp_seconds", "When it last worked.", "job_name", successes)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float | datetime | None]) -> Metric:
    family = GaugeMetricFamily(f"rwis_{name}", meaning, labels=[label] if label else [])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value.timestamp() if isinstance(value, datetime) else float(value))
    return family
