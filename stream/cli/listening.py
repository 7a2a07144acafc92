"""What the commands that serve have in common: where they listen, for whom, and how they run on a state file."""

import errno
import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import IO, Any

import click
from click.core import ParameterSource

from stream.assess import Assessor
from stream.cli.failure import CannotStart
from stream.cli.terminal import say
from stream.service import embedded
from stream.service.backend import Companions
from stream.service.http.guard import is_loopback
from stream.service.http.server import Listener

TOKEN_VARIABLE = "BELIEF_STREAM_TOKEN"


def listening_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes a bound `listener`. The token has no option of its own, since any user can read a process's arguments."""

    @click.option("--host", default="127.0.0.1", help="The address to listen on. Any but loopback needs a token.")
    @click.option("--port", type=click.IntRange(0, 65535), default=8080, help="0 picks a free one.")
    @click.option(
        "--token-file",
        type=click.File(encoding="utf-8-sig", errors="replace"),
        help=f"A file with the token that HTTP requests must carry.  [default: ${TOKEN_VARIABLE}]",
    )
    @wraps(command)
    def run(host: str, port: int, token_file: IO[str] | None, **given: Any) -> Any:
        token = _token(token_file)
        if token is None and not is_loopback(host):
            raise CannotStart(
                f"Other machines could reach {host or 'every address'}, so it needs a token: set {TOKEN_VARIABLE} or "
                "give --token-file. `openssl rand -hex 32` makes one."
            )
        # Where --state is given, its senders expect the port. Any Kafka worker can do without it.
        is_wanted = (
            given.get("state") or click.get_current_context().get_parameter_source("port") != ParameterSource.DEFAULT
        )
        listener = _bind(host, port, token, may_move=not is_wanted)
        with listener.socket:
            return command(**given, listener=listener)

    return run


def _bind(host: str, port: int, token: str | None, may_move: bool) -> Listener:
    try:
        return Listener.bind(host, port, token)
    except OSError as error:
        if not may_move or error.errno != errno.EADDRINUSE:
            raise CannotStart(f"Cannot listen: {error.strerror}. Give another --port or --host.") from None
    say(f"Port {port} is in use, so a free one is taken.")
    return _bind(host, 0, token, may_move=False)


def _token(file: IO[str] | None) -> str | None:
    token = file.read(4096) if file else os.environ.get(TOKEN_VARIABLE) or None
    if token is not None and not re.fullmatch(r"\s*[!-~]{16,1024}\s*", token):
        raise CannotStart("The token must be 16 to 1,024 ASCII characters, with no spaces.")
    return token and token.strip()


def serve_on_file(assessor: Assessor, path: Path, beside: Companions, **settings: int) -> None:
    try:
        embedded.serve(assessor, path, beside, **settings)
    except embedded.StoreError as error:
        raise CannotStart(str(error)) from None
