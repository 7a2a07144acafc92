"""What a model's PIRs have in common: each source's record across them, and the orders that hold for them all.

A PIR never reads another's state. It leaves `Notes` for its model's `Fleet`, which has one owner, and takes the fleet's
`Orders` as recorded steps of its own. Both pass through a `Link`. In one process that is immediate. On Kafka each shard
has a link, whose contents travel in the same transactions as everything else.
"""

from stream.assess.fleet.fleet import Fleet, SourceRecord, fleet_name, is_fleet
from stream.assess.fleet.link import Link, Notes, Orders

__all__ = ["Fleet", "Link", "Notes", "Orders", "SourceRecord", "fleet_name", "is_fleet"]
