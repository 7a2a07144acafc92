"""How a service is told to stop."""

import asyncio
import signal
from collections.abc import Callable


def on_stop(stop: Callable[[], object]) -> None:
    """On SIGTERM or Ctrl-C. The loop's own `add_signal_handler` does not exist on Windows."""
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop))
