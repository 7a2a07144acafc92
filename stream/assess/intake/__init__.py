"""From a record to the reports in it. No PIR's state takes part.

`decode` turns the record into plain data, and `connect` takes it out of Kafka Connect's envelope. `mapping` turns a
feed's own message into a report's fields. `bind` and `claims` check those against a model, and give a `Report`, or
else an `Unusable` that says why not.
"""

from stream.assess.intake.decode import Payload
from stream.assess.intake.mapping import is_report
from stream.assess.intake.reader import Reader

__all__ = ["Payload", "Reader", "is_report"]
