"""The service on Kafka. Faust and aiokafka are imported only once it is run."""

from typing import TYPE_CHECKING

from stream.service.kafka.options import KafkaOptions

if TYPE_CHECKING:
    from stream.assess import Assessor
    from stream.service.backend import Companions

__all__ = ["KafkaOptions", "serve"]


def serve(assessor: "Assessor", options: KafkaOptions, companions: "Companions", keep_closed: int) -> int:
    """Run a worker until SIGTERM or SIGINT. The exit status is 0, 2 if it could not start, or 3 if it had to stop."""
    import asyncio

    from stream.service.kafka.app import run

    return asyncio.run(run(assessor, options, companions, keep_closed))
