"""The Kafka options of the commands. Each can also be set as BELIEF_STREAM_ and its name in capitals."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from stream.messages.times import SECOND, parse_duration
from stream.service.kafka.options import DEFAULT_PARTITIONS, KafkaOptions

Command = Callable[..., Any]
_MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _option(flag: str, meaning: str, **settings: Any) -> Callable[[Command], Command]:
    name = flag.removeprefix("--").replace("-", "_")
    if default := getattr(KafkaOptions, name, None):
        settings.setdefault("default", default)
    return click.option(flag, envvar=f"BELIEF_STREAM_{name.upper()}", help=meaning, **settings)


def _duration(flag: str, meaning: str) -> Callable[[Command], Command]:
    return _option(flag, meaning, type=lambda text: parse_duration(text) / SECOND, metavar="SECONDS")


def _registry(address: str) -> str:
    from stream.service.kafka.registry import registry_url  # aiohttp is slow to import

    try:
        return str(registry_url(address))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


_CONNECTION = [
    _option("--broker", "Kafka's bootstrap servers, separated by commas.", metavar="HOST:PORT"),
    _duration("--broker-timeout", "Give up on a broker that stays away for this long."),
    _option("--tls", "Connect with TLS. The other --tls options imply it.", is_flag=True),
    _option("--tls-ca", "Trust this certificate authority (PEM), and not the system's.", type=_FILE),
    _option("--tls-cert", "The client's certificate (PEM).", type=_FILE),
    _option("--tls-key", "The client's private key (PEM), if it is not in --tls-cert.", type=_FILE),
    _option("--sasl-mechanism", "How to log in.", type=click.Choice(_MECHANISMS, False)),
    _option("--sasl-username", "Log in with SASL as this user."),
    _option("--sasl-password", "Other users can see options, so prefer the variable or a file.", show_envvar=True),
    _option("--sasl-password-file", "A file that holds the password.", type=_FILE),
    _option("--sasl-token-file", "For OAUTHBEARER: a file that holds the token, read for each connection.", type=_FILE),
    _option("--sasl-token-url", "For OAUTHBEARER: where the user and password get a token.", metavar="URL"),
    _option("--sasl-scope", "The scope to ask --sasl-token-url for."),
    _option("--sasl-extension", "For OAUTHBEARER. May be repeated.", metavar="KEY=VALUE", multiple=True),
    _option("--prefix", "Put this before the names of the topics and of the group."),
]
_REPLICATION = _option(
    "--replication-factor",
    "For topics that have to be created.  [default: 3, or the number of brokers]",
    type=click.IntRange(1, 2**15 - 1),
)
_INPUT = [
    _REPLICATION,
    _option("--reports-topic", "The topic of reports."),
    _option(
        "--partitions",
        f"For topics that have to be created.  [default: as the topic of reports, or {DEFAULT_PARTITIONS}]",
        type=click.IntRange(1),
    ),
]
_OUTPUT = [
    _option("--updates-topic", "The topic of belief updates."),
    _option("--revisions-topic", "The topic of revised defaults."),
    _option("--alerts-topic", "The topic of alerts."),
    _option("--rejections-topic", "The topic of rejected reports."),
]
_REGISTRY = [
    _option(
        "--schema-registry",
        "For topics in Avro, Protobuf or JSON Schema. It may hold USER:PASSWORD@, so prefer the variable.",
        type=_registry,
        metavar="URL",
        show_envvar=True,
    ),
    _option("--schema-registry-ca", "Trust this certificate authority (PEM) for the registry.", type=_FILE),
]
_GROUP_NAME = _option("--group", "Workers with the same group and run share the PIRs.")
_GROUP = [
    _GROUP_NAME,
    _duration("--session-timeout", "A worker that is silent for this long loses its PIRs to the others."),
    _duration("--reorder-window", "How long reports that are not keyed by PIR wait for older ones."),
]


def _check_login(chosen: dict[str, Any]) -> None:
    if ("sasl_username" in chosen) != ("sasl_password" in chosen):
        raise click.UsageError("SASL needs both --sasl-username and a password.")
    ways = len(chosen.keys() & {"sasl_token_file", "sasl_token_url"})
    if ways != (chosen["sasl_mechanism"] == "OAUTHBEARER"):
        raise click.UsageError("--sasl-mechanism OAUTHBEARER goes with one of --sasl-token-file and --sasl-token-url.")
    if "sasl_token_url" in chosen and "sasl_username" not in chosen:
        raise click.UsageError("--sasl-token-url needs the client's id as --sasl-username, and its secret as password.")
    if not all("=" in each for each in chosen["sasl_extension"]):
        raise click.UsageError("Write --sasl-extension as KEY=VALUE.")


def _gather(options: list[Callable[[Command], Command]], required: bool) -> Callable[[Command], Command]:
    """A decorator that adds the options, and hands them to the command as one argument, `kafka`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> Any:
            if file := given.pop("sasl_password_file"):
                given["sasl_password"] = file.read_text("utf-8-sig").rstrip("\r\n")
            named = {each.name: given.pop(each.name, None) for each in fields(KafkaOptions)}
            chosen = {name: value for name, value in named.items() if value is not None}
            _check_login(chosen)
            if required and not chosen.get("broker"):
                raise click.UsageError("Say where Kafka is, with --broker HOST:PORT.")
            return command(kafka=KafkaOptions(**chosen) if chosen.get("broker") else None, **given)

        decorated: Command = gathered
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


kafka_options = _gather(_CONNECTION + _INPUT + _OUTPUT + _REGISTRY + _GROUP, required=False)
"""For `serve`, where `kafka` is None without --broker."""
producer_options = _gather(_CONNECTION + _INPUT, required=True)
consumer_options = _gather(_CONNECTION + _OUTPUT, required=True)
state_options = _gather([*_CONNECTION, _GROUP_NAME], required=False)
restore_options = _gather(_CONNECTION + _INPUT + _OUTPUT + [_GROUP_NAME], required=True)
