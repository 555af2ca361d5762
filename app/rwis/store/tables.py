"""Every table. `Instant` columns are clock times; integer times are grid hours (`weather.grid`)."""

from typing import Any

from sqlalchemy import (
    JSON,
    REAL,
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    column,
    false,
    literal_column,
)

from rwis.store.dialect import Instant, Name
from rwis.weather.variables import VARIABLES

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)
Json = JSON(none_as_null=True)


def _required(name: str, *kind: Any, **options: Any) -> Column[Any]:
    return Column(name, *kind, nullable=False, **options)


def _flag(name: str) -> Column[Any]:
    return _required(name, Boolean, server_default=false())


def _serial(name: str = "id") -> Column[int]:
    return Column(name, Integer, primary_key=True)


stations = Table(
    "stations",
    metadata,
    _serial("number"),  # stands for the id in the two big tables
    _required("id", Name, unique=True),
    Column("name", Text),
    _required("kind", Text, server_default="rwis"),
    Column("district", Text),
    Column("route", Text),
    Column("source", Text),  # the feed that delivers it; null for files and pushes
    Column("lat", Double),
    Column("lon", Double),
    Column("elevation", Double),
    Column("milepost", Double),
    Column("moved_at", Instant),  # by an operator, whose position then outranks the source's
    Column("retired_at", Instant),
    Column("corrected", Json),  # the other facts set by hand, and how: {"name": "edit", "route": "file"}
)

sensors = Table(
    "sensors",
    metadata,
    Column("id", Name, primary_key=True),
    _required("station", Name, ForeignKey("stations.id"), index=True),
    _required("column", Text),
    _required("variable", Text, index=True),
    Column("neighbours", Json),  # sensor ids, best first
    Column("depth", Double),  # metres below the surface
)

# The two big tables have no foreign keys, which would triple the cost of writing them.
readings = Table(
    "readings",
    metadata,
    Column("station", Integer, primary_key=True, autoincrement=False),  # stations.number
    # A category is its place in the variable's classes.
    *(Column(name, SmallInteger if variable.classes else REAL) for name, variable in VARIABLES.items()),
    Column("time", Instant, primary_key=True),
    Column("wording", BigInteger),  # wordings.id
    Column("twins", Text),  # further sensors of a kind, as JSON: {"road_temp_2":-1.5}
    sqlite_with_rowid=False,
)

# A sensor's daily means for a run of days. They outlive the readings; `store.daily` packs them.
daily_means = Table(
    "daily_means",
    metadata,
    Column("start", Integer, primary_key=True, autoincrement=False),  # days since 1970
    Column("sensor", Name, primary_key=True),
    _required("means", LargeBinary),
)

# Days whose readings have changed since their means were taken.
stale_days = Table(
    "stale_days",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    _required("changes", Integer),
)

# How far each day of a sensor's last year lay from its drift reference, for its page.
daily_residuals = Table(
    "daily_residuals",
    metadata,
    Column("sensor", Name, primary_key=True),
    _required("start", Integer),
    _required("limit", REAL),
    _required("residuals", LargeBinary),
)

# What the availability report adds up. `store.tallies` packs them.
tallies = Table(
    "tallies",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),  # since 1970
    _required("counts", LargeBinary),
)

# One row, once tallying has begun: how far past the full hour the tallies' hours begin.
tally_phase = Table(
    "tally_phase", metadata, Column("micros", BigInteger, primary_key=True, autoincrement=False)
)

# Readings that have changed, or whose flags have, since they were tallied.
untallied = Table(
    "untallied",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("stations", LargeBinary),  # their numbers
    _required("since", BigInteger),  # microseconds
    _required("until", BigInteger),
    sqlite_autoincrement=True,
)

# Providers repeat a few phrases endlessly, so each set of them is stored once.
wordings = Table(
    "wordings",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # a hash of the texts
    _required("texts", Json),  # {"surface_state_text": "Ice Watch", "air_temp_error": "..."}
)

# The flags of one station's readings on one UTC day. `store.flag_days` packs them.
flags = Table(
    "flags",
    metadata,
    Column("station", Integer, primary_key=True, autoincrement=False),  # stations.number
    Column("day", Integer, primary_key=True, autoincrement=False),  # since 1970
    _required("sequence", BigInteger, index=True),  # of its last change
    _required("readings", Integer),
    _required("columns", Text),
    _required("cells", LargeBinary),
)

# One row. Its lock is held until commit, so flags' sequence numbers become visible in order.
flag_sequence = Table("flag_sequence", metadata, _serial(), _required("last", BigInteger))

# The newest reading of each sensor, with its flag.
latest = Table(
    "latest",
    metadata,
    Column("sensor", Name, primary_key=True),
    _required("time", Instant),
    Column("interval_seconds", REAL),
    _required("observed", REAL),
    _required("code", Integer),  # `detection.flags.codes`
    Column("estimate", REAL),
    sqlite_with_rowid=False,
)

# Stations whose stored readings `jobs.flag_history` has yet to flag.
unflagged = Table(
    "unflagged",
    metadata,
    Column("station", Integer, primary_key=True, autoincrement=False),  # stations.number
    Column("resume_at", Instant),  # null until it has begun
    _flag("needs_position"),  # it is due only once it has one
)

# One station's verdicts for a run of hours within one UTC day. `store.verdicts` packs them.
verdicts = Table(
    "verdicts",
    metadata,
    Column("station", Integer, primary_key=True, autoincrement=False),  # stations.number
    Column("start", Integer, primary_key=True, autoincrement=False, index=True),
    _required("hours", Integer),
    _required("format", SmallInteger),
    Column("version", Integer),  # model_versions.id; null before the first training
    _required("columns", Text),
    _required("codes", LargeBinary),
    _required("numbers", LargeBinary),
    Column("wrong_side", LargeBinary),  # null in rows from before it was kept
)

WITH_A_REASON = column("why") != literal_column("''")
"""The few statuses that are indexed. SQLite uses the index only for a query that repeats this."""

# The newest verdict of each sensor. One that is not here has not been scored yet.
statuses = Table(
    "statuses",
    metadata,
    Column("sensor", Name, primary_key=True),
    _required("hour", Integer),
    Column("version", Integer),
    _required("status", Text),  # a name in STATUSES
    _required("why", Text),  # a key of UNCHECKED
    *(Column(name, REAL) for name in ("observed", "expected", "low", "high", "regression")),
    *(Column(name, REAL) for name in ("observed_class", "classification", "hmm")),
    Column("flagged", SmallInteger, server_default="0", nullable=False),  # a bit for each of PREDICTORS
    Column("detectable_error", REAL),
    Index(None, "why", postgresql_where=WITH_A_REASON, sqlite_where=WITH_A_REASON),
)

alerts = Table(
    "alerts",
    metadata,
    _serial(),
    _required("sequence", BigInteger, unique=True),  # of its last change, in order of commit
    _required("changed_at", Instant),
    _required("state", Text, index=True),  # open, acknowledged, resolved or dismissed
    Column("acknowledged_by", Text),
    Column("closed_by", Text),  # the operator; null where the readings closed it
    _flag("withdrawn"),  # resolved because late or corrected readings took its evidence away
    _required("station", Name, index=True),
    _required("variable", Text),
    Column("incident", Integer, index=True),  # incidents.id, set in the transaction that adds the alert
    # From here on, the fields of `detection.verdicts.Alert`.
    _required("sensor", Name, index=True),
    _required("cause", Text),
    _required("kind", Text),
    _required("started_at", Integer),
    _required("raised_at", Integer),
    Column("confirmed_at", Integer),
    Column("cleared_at", Integer, index=True),
    Column("size", Double),
    Column("rate", Double),
    _required("severity", Text),
    _required("neighbours", Integer),
    _required("detail", Text),
    _flag("at_least"),
    Column("outage", Text, index=True),
)

alert_trail = Table(
    "alert_trail",
    metadata,
    _serial(),
    _required("alert", Integer, ForeignKey("alerts.id", ondelete="CASCADE"), index=True),
    _required("at", Instant),
    Column("actor", Text),  # a token's name; null for the scoring job
    _required("action", Text),
    Column("note", Text),
)

# One row. Its lock is held until commit, so alerts' sequence numbers become visible in order.
alert_sequence = Table(
    "alert_sequence",
    metadata,
    _serial(),
    _required("last", BigInteger),
    _required("last_incident", BigInteger, server_default="0"),
    # How far the incidents have taken in the alerts' changes, and their trails.
    _required("grouped_sequence", BigInteger, server_default="0"),
    _required("grouped_trail", Integer, server_default="0"),
)

# What people decided about an incident, and a summary of its alerts that lists can be sorted and filtered by.
incidents = Table(
    "incidents",
    metadata,
    _serial(),
    _required("sequence", BigInteger, unique=True),  # of its last change, in order of commit
    _required("changed_at", Instant),
    _required("state", Text, index=True),  # open, acknowledged, resolved or dismissed
    Column("outcome", Text),  # once closed: cleared, fixed, dismissed, retired, withdrawn or merged
    Column("acknowledged_by", Text),
    Column("closed_by", Text),
    Column("merged_into", Integer, index=True),
    _required("failed_repairs", Integer),  # how often it came back after it was marked fixed
    Column("work_order", Text),
    Column("deferred_until", Date),
    _required("station", Name, index=True),  # of an outage, the first
    _required("instrument", Text),
    _required("family", Text),  # a `detection.alerts.incidents.Family`
    _required("opened_at", Integer),
    _required("returns", Integer),
    # From here on, of the last time that it stood open.
    Column("column", Text),
    _required("stations", Integer),
    _required("kind", Text),
    _required("status", Text),
    Column("usual_queue", Text),  # unless it is put off or paused; null once closed
    _required("severity", Text),
    _required("started_at", Integer),
    _required("raised_at", Integer),
    Column("confirmed_at", Integer),
    Column("cleared_at", Integer, index=True),
    _flag("near_freezing"),
    _required("wrong_side_hours", Integer),
    _required("priority", Text),
    _required("harm", Integer),
    _required("grounds", Json),
    sqlite_autoincrement=True,
)

# Its ids rise in order of commit.
incident_trail = Table(
    "incident_trail",
    metadata,
    _serial(),
    _required("incident", Integer, ForeignKey("incidents.id", ondelete="CASCADE"), index=True),
    _required("at", Instant),
    Column("hour", Integer),  # that a finding is about; null for a person's act
    Column("actor", Text),  # a token's name; null for the scoring job
    _required("action", Text),
    Column("event", Text),  # for other systems: opened, confirmed, changed, reopened or cleared
    Column("about", Text),  # the one station or sensor that an act was limited to
    Column("note", Text),
    sqlite_autoincrement=True,
)

# What people saw. Each joins an incident as an alert does, and only a person closes it.
fault_reports = Table(
    "fault_reports",
    metadata,
    _serial(),
    Column("incident", Integer, ForeignKey("incidents.id", ondelete="CASCADE"), index=True),
    _required("station", Name, ForeignKey("stations.id"), index=True),
    _required("part", Text),  # a column, or else an instrument
    _required("note", Text),
    _required("severity", Text),
    _required("raised_at", Integer),
    Column("cleared_at", Integer),
    _required("state", Text),  # open, resolved or dismissed
    Column("closed_by", Text),
)

orders = Table(
    "orders",
    metadata,
    _serial(),
    _required("action", Text),
    _required("station", Name, ForeignKey("stations.id"), index=True),
    Column("column", Text),
    _required("start", Integer),
    Column("stop", Integer),
    Column("actor", Text),
    Column("note", Text),
    _required("created_at", Instant),
    Column("ended_at", Instant),  # when someone cut it short; `stop` still covers the hour of that
    Index(None, "action", "stop"),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    _serial(),
    _required("name", Text, unique=True),
    _required("role", Text),
    _required("digest", Text, unique=True),
    _required("created_at", Instant),
    Column("revoked_at", Instant),
)

# Dashboard sign-ins.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),  # of the secret in a browser's cookie
    _required("token", Text),  # the digest of the token that signed in
    _required("expires_at", Instant),
    Column("last_form", Text),  # a digest of the last form that took effect
)

feeds = Table(
    "feeds",
    metadata,
    Column("name", Text, primary_key=True),
    Column("watermark", Instant),  # everything before it has been fetched
    Column("history_from", Instant),  # and nothing before this
    Column("newest_reading", Instant),
    Column("warning", Text),
    Column("notes", Json),  # `Feed.notes`
    Column("attempted_at", Instant),
    Column("succeeded_at", Instant),
    Column("failing_since", Instant),
    Column("error", Text),
)

heartbeats = Table(
    "heartbeats",
    metadata,
    Column("job", Text, primary_key=True),  # pull, score, notify, tally, tidy; "worker" for any live worker
    Column("worker", Text),
    Column("started_at", Instant),
    Column("succeeded_at", Instant),
    Column("seconds", Double),
    Column("failing_since", Instant),
    Column("error", Text),
)

# One row: how far scoring has come.
scoring = Table(
    "scoring",
    metadata,
    _serial(),
    _required("revision", BigInteger),  # a scorer that lost its lock finds this changed, and stops
    Column("start", Integer),
    Column("stop", Integer),  # the first hour without verdicts
    Column("redo_from", Integer),  # set while hours that had verdicts are being scored again
    Column("watching_from", Integer),  # earlier hours are backfilled history, and notify nobody
    Column("scored_at", Instant),
    Column("early_strays", Text),  # a sentence about the readings before the network's hours
    Column("late_strays", Text),  # and about those after them
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("stop", Integer, primary_key=True, autoincrement=False),
    _required("folder", Text),
)

# Hours whose readings or orders changed, until the scoring job has seen to them.
changed_hours = Table(
    "changed_hours",
    metadata,
    _serial(),
    _required("first", Integer),
    _required("last", Integer),
    sqlite_autoincrement=True,
)

model_versions = Table(
    "model_versions",
    metadata,
    _serial(),
    _required("folder", Text),
    _required("created_at", Instant),
    _required("start", Integer),
    _required("stop", Integer),
    _required("settings", Json),
    _required("figures", Json),
    Column("comparison", Json),  # with the version that was live: accepted, both errors, hours
    _flag("live"),
    _flag("pinned"),  # someone chose it, and no training replaces it until they release it
    Column("damage", Text),  # why it could not be loaded
    Column("pruned_at", Instant),
    sqlite_autoincrement=True,
)

# Which version scores from which hour on, so that rescoring an hour uses the version it had.
activations = Table(
    "activations",
    metadata,
    _serial(),
    _required("version", Integer, ForeignKey("model_versions.id")),
    _required("hour", Integer),
    _required("at", Instant),
    Column("actor", Text),
    _flag("rolled_back"),  # it undid the one before, so the next roll-back goes further back
)

training_runs = Table(
    "training_runs",
    metadata,
    _serial(),
    _required("state", Text),  # queued, running, succeeded, rejected or failed
    Column("unfinished", Boolean, unique=True),  # true or null: there is one such run at most
    _required("reason", Text),  # requested, scheduled or repair
    Column("actor", Text),
    Column("stations", Json),  # null for all
    Column("until", Integer),
    _required("requested_at", Instant),
    Column("started_at", Instant),
    Column("finished_at", Instant),
    _required("attempts", Integer, server_default="0"),
    Column("step", Text),
    _required("progress", Double, server_default="0"),  # of the step, from 0 to 1
    Column("message", Text),
    Column("version", Integer, ForeignKey("model_versions.id")),
)

outbox = Table(
    "outbox",
    metadata,
    _serial(),
    _required("subject", Text),  # what it is about; a channel hears of each subject once
    _required("channel", Text),  # its name in the settings: the URL is a secret
    _required("title", Text),
    _required("body", Text),
    _required("created_at", Instant),
    Column("due_at", Instant),  # null once sent
    Column("sent_at", Instant),
    _required("attempts", Integer, server_default="0"),
    Column("error", Text),
    Column("thread", Text),  # the messages of one thread and channel are sent in order
    UniqueConstraint("subject", "channel"),
    Index(None, "due_at"),
    Index(None, "thread"),
)

# How far each signed webhook has come through the incidents' trails.
webhooks = Table(
    "webhooks",
    metadata,
    Column("channel", Text, primary_key=True),
    _required("last", Integer),  # incident_trail.id
)

# The register. An instrument that nobody has described has no row.
instruments = Table(
    "instruments",
    metadata,
    Column("station", Name, ForeignKey("stations.id"), primary_key=True),
    Column("instrument", Name, primary_key=True),
    *(Column(name, Text) for name in ("make", "model", "serial")),
    *(Column(name, Date) for name in ("installed", "calibration_due")),
)

instrument_log = Table(
    "instrument_log",
    metadata,
    _serial(),
    _required("station", Name, ForeignKey("stations.id"), index=True),
    _required("instrument", Name),
    _required("at", Instant),
    _flag("replaced"),
    Column("hour", Integer),  # of a replacement: the start of its sensors' orders
    _required("changes", Json),  # {"serial": ["old", "new"]}
    Column("actor", Text),
    Column("note", Text),
)

field_checks = Table(
    "field_checks",
    metadata,
    _serial(),
    _required("sensor", Name, ForeignKey("sensors.id"), index=True),
    _required("time", Instant),
    _required("reference", Double),  # metric; a category is its place
    Column("observed", Double),
    _required("result", Text, index=True),  # passed, failed, pending or no_reading
    Column("incident", Integer, ForeignKey("incidents.id", ondelete="SET NULL")),
    Column("note", Text),
    Column("actor", Text),
    _required("created_at", Instant),
)

# Stations' changes of id, in order. Model folders hold the ids of their day.
renames = Table(
    "renames",
    metadata,
    _serial(),
    _required("old", Name),
    _required("new", Name),
    Column("displaced", Name),  # what became of a station that had the new id
    _required("at", Instant),
    Column("actor", Text),
)
