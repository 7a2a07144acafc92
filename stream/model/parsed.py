"""A model file between being read and being built: its entries are valid, but their names are not yet resolved."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import orjson

from stream.model.build import build
from stream.model.document import MAX_BYTES, Cursor, read_document
from stream.model.errors import ModelError, Place
from stream.model.file import ModelFile, NoiseEntry, validate
from stream.model.formats import is_network, read_network
from stream.model.model import Model
from stream.model.variable import Variable

MAX_CORRELATION_BYTES = 256 << 20
_LOG_SUFFIXES = (".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class ParsedFile:
    path: Path
    file: ModelFile
    at: Cursor
    content: bytes | None = None
    """The bytes of the model file, if one was read."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """A bare network file is read as a model file that only names it."""
        if is_network(path):
            return cls(path, ModelFile(network=path.name), Cursor(str(path), {}))
        if path.name.lower().removesuffix(".gz").endswith(_LOG_SUFFIXES):
            raise ModelError("This is a log, where a model is wanted. The model comes first.", Place(str(path)))
        try:
            with path.open("rb") as stream:
                content = stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise ModelError(f"{error.strerror}.", Place(str(path))) from None
        data, at = read_document(content, str(path))
        return cls(path, validate(data, at), at, content)

    @property
    def network(self) -> Path | None:
        return None if self.file.network is None else self.path.parent / self.file.network

    def import_network(self) -> list[Variable]:
        """The variables of the network file that it names, if any."""
        if self.network is None:
            return []
        if not self.network.is_file():
            raise (self.at / "network").error(f"There is no network file {self.network}.")
        return read_network(self.network)

    def build(self, imported: list[Variable]) -> Model:
        if is_network(self.path) and any(variable.changes for variable in imported):
            raise self.at.error(
                "This is a dynamic network, and its file does not say how long a step is. "
                f"Use a model file with `network: {self.path.name}` and a step, such as `step: 10m`."
            )
        unzipped = self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path
        noise = [self._with_correlations(each, self.at / "noise" / n) for n, each in enumerate(self.file.noise)]
        file = self.file.model_copy(update={"noise": noise}) if noise else self.file
        return build(file, imported, unzipped.stem, self.at)

    def _with_correlations(self, entry: NoiseEntry, at: Cursor) -> NoiseEntry:
        """Those of the file that it names, if it names one."""
        if not isinstance(entry.correlations, str):
            return entry
        path, at = self.path.parent / entry.correlations, at / "correlations"
        if not path.is_file():
            raise at.error(f"There is no file {path}. It holds the correlations, so keep it beside the model.")
        if path.stat().st_size > MAX_CORRELATION_BYTES:
            raise at.error(f"A file of correlations may have {MAX_CORRELATION_BYTES >> 20} MiB.")
        try:
            return entry.model_copy(update={"correlations": orjson.loads(path.read_text("utf-8-sig"))})
        except (OSError, ValueError) as error:
            raise at.error(f"{path} cannot be read as JSON: {error}.") from None
