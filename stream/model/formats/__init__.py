"""Networks saved by other tools. Each format's module has a `read`, and is imported only when it is needed."""

import gzip
import zlib
from importlib import import_module
from pathlib import Path

from stream.model.errors import ModelError, Place
from stream.model.formats.draft import Draft
from stream.model.formats.export import write_bif
from stream.model.formats.limits import MAX_FILE_BYTES
from stream.model.variable import Variable

__all__ = ["is_network", "read_network", "write_bif"]

FORMATS = {
    ".bif": "bif",
    ".xdsl": "genie",
    ".net": "hugin",
    ".oobn": "hugin",
    ".dne": "netica",
    ".dnet": "netica",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
}


def is_network(path: Path) -> bool:
    return _suffix(path) in FORMATS


def read_network(path: Path) -> list[Variable]:
    """The file's variables, in its order. Raises ModelError, with the file and the line."""
    place = Place(str(path))
    if not is_network(path):
        raise ModelError(f"A network file's name ends in one of {', '.join(FORMATS)}, and then perhaps .gz.", place)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"Cannot read the network: {getattr(error, 'strerror', None) or error}.", place) from None
    if len(content) > MAX_FILE_BYTES:
        raise ModelError(f"The file holds more than the limit of {MAX_FILE_BYTES >> 20} MB.", place)
    draft = Draft(place.file)
    import_module(f"{__name__}.{FORMATS[_suffix(path)]}").read(content, draft)
    return draft.variables()


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
