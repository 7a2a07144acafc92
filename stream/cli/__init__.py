"""The command line. Each command is the `command` of the module with its name, imported only when it is run."""

import logging
from importlib import import_module

import click

from stream.cli.failure import CannotStart

COMMANDS = {
    "replay": "Assess recorded logs, with no broker.",
    "serve": "Assess live reports, from Kafka or over HTTP.",
    "demo": "Serve and feed an example, with its console.",
    "check": "Validate a model and tell its size.",
    "explain": "Say why a PIR's answer is what it is.",
    "learn": "Fit a model to history, with labels or without.",
    "backtest": "Score a model and its alerts on history.",
    "send": "Put a log on a Kafka topic.",
    "watch": "Follow the events on Kafka.",
    "state": "List, show, drop and back up stored PIRs.",
    "export": "Write a model's network as BIF.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"stream.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        logging.basicConfig(format="%(levelname)s: %(message)s")
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)  # as a shell reports SIGINT; click's own 1 would mean that reports were rejected
        except Exception as error:
            from stream.model import ModelError  # here, so that --help need not load it

            if isinstance(error, ModelError):
                raise CannotStart(str(error)) from None
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="belief-stream")
def main() -> None:
    """Assess sensor reports against standing questions, and revise the assumptions that they overturn."""
