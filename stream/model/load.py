"""Models from files and folders."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from stream.model.build import read_watch
from stream.model.document import Cursor, read_document
from stream.model.errors import ModelError, Place
from stream.model.file import validate
from stream.model.formats import is_network
from stream.model.model import Model
from stream.model.names import Names
from stream.model.parsed import ParsedFile

_SUFFIXES = (".yaml", ".yml", ".json")


def load_model(path: str | PathLike[str], watch: Sequence[str] | None = None) -> Model:
    """Read a model file or a bare network file. `watch` overrides the model's own."""
    path = Path(path)
    model = _build(ParsedFile.read(path))
    if watch is None:
        return model
    names = Names({**model.variables, **model.tokens}, f"a variable of {model.name} that can be watched")
    return replace(model, watch=read_watch([watch] if isinstance(watch, str) else watch, names, Cursor(str(path), {})))


def load_models(paths: Iterable[str | PathLike[str]], watch: Sequence[str] | None = None) -> list[Model]:
    """Read files, and folders of them."""
    files = (file for path in map(Path, paths) for file in (_in_folder(path) if path.is_dir() else [path]))
    return [load_model(file, watch) for file in files]


def parse_model(text: str, name: str = "model") -> Model:
    """Read a model from YAML or JSON text. Its `network`, if any, is relative to the current folder."""
    data, at = read_document(text, name)
    return _build(ParsedFile(Path(f"{name}.yaml"), validate(data, at), at))


def _build(parsed: ParsedFile) -> Model:
    return parsed.build(parsed.import_network())


def _in_folder(folder: Path) -> list[Path]:
    """Its model files, and those of its network files that no model file uses."""
    files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    models = [file for file in files if file.suffix.lower() in _SUFFIXES]
    used = {network.resolve() for file in models if (network := ParsedFile.read(file).network)}
    models += [file for file in files if is_network(file) and file.resolve() not in used]
    if not models:
        raise ModelError(f"The folder has no model file ({', '.join(_SUFFIXES)}) or network file.", Place(str(folder)))
    return models
