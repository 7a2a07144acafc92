"""How to reach the cluster, and what things are called there."""

from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_PARTITIONS = 4


@dataclass(frozen=True, kw_only=True)
class KafkaOptions:
    """The command line's options of the same names. Durations are in seconds."""

    broker: str
    broker_timeout: float = 45

    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: str = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    sasl_token_file: Path | None = None
    sasl_token_url: str | None = None
    sasl_scope: str | None = None
    sasl_extension: tuple[str, ...] = ()

    schema_registry: str | None = field(default=None, repr=False)
    schema_registry_ca: Path | None = None

    prefix: str = ""
    reports_topic: str = "reports"
    updates_topic: str = "belief-updates"
    revisions_topic: str = "revised-defaults"
    alerts_topic: str = "alerts"
    rejections_topic: str = "rejected-reports"
    partitions: int | None = None
    replication_factor: int | None = None

    group: str = "belief-stream"
    session_timeout: float = 8
    reorder_window: float = 0.5

    def group_of(self, run: int) -> str:
        return f"{self.prefix}{self.group}-run{run}"

    @property
    def reports(self) -> str:
        return self.prefix + self.reports_topic

    @property
    def outputs(self) -> dict[str, str]:
        """The topic for each type of event."""
        return {
            "revised-default": self.prefix + self.revisions_topic,
            "belief-update": self.prefix + self.updates_topic,
            "alert": self.prefix + self.alerts_topic,
            "rejected-report": self.prefix + self.rejections_topic,
        }
