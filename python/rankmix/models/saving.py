"""Models and ratings as versioned JSON. docs/command-line.md describes the formats."""

from __future__ import annotations

import inspect
import json
import math
import os
from pathlib import Path
from typing import Any, NoReturn

from rankmix import _core
from rankmix._base.files import atomic
from rankmix.errors import RankmixError, some
from rankmix.fitting.model import Model
from rankmix.models.catalog import CATALOG
from rankmix.models.worth.ratings import saving as of_ratings
from rankmix.models.worth.ratings.result import Ratings

FORMAT, RATINGS_FORMAT = "rankmix-model", "rankmix-ratings"
VERSION = 1
MAX_BYTES = 2**30
#: Parsed JSON takes up to this many times the size of its text.
EXPANSION = 30
INFINITIES = {"inf": math.inf, "-inf": -math.inf}
#: The arguments that hold only labels, where "inf" cannot be a number.
LABEL_LISTS = ("consensus", "items")


def save(model: Model | Ratings, path: str | os.PathLike[str]) -> None:
    """Write a model as JSON, with an argument a line. A failure leaves `path` as it was."""
    try:
        kind, fields = (
            (RATINGS_FORMAT, of_ratings.encode(model))
            if isinstance(model, Ratings)
            else (FORMAT, encode_model(model))
        )
        document = {"format": kind, "version": VERSION, **fields}
        lines = [
            f'  "{name}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}'
            for name, value in document.items()
        ]
    except RecursionError:
        raise RankmixError("the model is nested too deeply for JSON; use pickle") from None
    with atomic(_checked(path)) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model or ratings that ``save`` wrote. The file is data: nothing in it is ever run.

    Examples
    --------
    >>> import tempfile, rankmix as rx
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rx.Mallows(["tea", "milk"], 0.5).save(f"{folder}/model.json")
    ...     rx.load(f"{folder}/model.json")
    Mallows(consensus=['tea', 'milk'], theta=0.5)
    """
    name = os.fspath(_checked(path))
    try:
        text = _read_text(Path(name))
        document = json.loads(text, object_pairs_hook=_object, parse_constant=_refuse_constant)
        kind, fields = _without_header(document)
        return _decode_model(fields) if kind == FORMAT else of_ratings.decode(fields)
    except OSError as error:
        raise RankmixError(f"cannot read {name}: {error.strerror}; check the path") from None
    except json.JSONDecodeError as error:
        raise RankmixError(
            f"{name}, line {error.lineno}: this is not valid JSON ({error.msg}, at column "
            f"{error.colno}); the file is damaged or cut short, so save the model again"
        ) from None
    except RecursionError:
        raise RankmixError(f"{name}: it is nested too deeply to be a saved model") from None
    except ValueError as error:
        raise RankmixError(f"{name}: {error}") from None


def encode_model(model: Model) -> dict[str, Any]:
    """Return a model's class and arguments as values that strict JSON can hold."""
    name = type(model).__name__
    if _classes().get(name) is not type(model):
        raise RankmixError(f"{name} is not one of rankmix's models, so save it with pickle")
    arguments = model._state().items()
    return {"model": name} | {k: v if k in LABEL_LISTS else _encode(v) for k, v in arguments}


def _checked(path: Any) -> Any:
    if not isinstance(path, str | os.PathLike):
        raise RankmixError(f"path is {path!r:.80}; give the name of a file")
    return path


def _classes() -> dict[str, type[Model]]:
    """Return the public models by name: the only things that a file can ask for."""
    return {entry.model.__name__: entry.model for entry in CATALOG.values()}


def _encode(value: Any) -> Any:
    if isinstance(value, Model):
        return encode_model(value)
    if isinstance(value, dict):
        return {"keys": list(value), "values": _encode(list(value.values()))}
    if isinstance(value, list | tuple):
        return list(map(_encode, value))
    if isinstance(value, float) and math.isinf(value):
        return str(float(value))
    return {"label": value} if isinstance(value, str) and value in INFINITIES else value


def _decode(value: Any) -> Any:
    match value:
        case str():
            return INFINITIES.get(value, value)
        case list():
            return tuple(map(_decode, value))
        case {"model": _}:
            return _decode_model(value)
        case {"label": str(label), **rest} if not rest:
            return label
        case {"keys": list(keys), "values": list(values), **rest} if not rest:
            are_labels = all(type(key) in (str, int) for key in keys)
            if not are_labels or not len(set(keys)) == len(keys) == len(values):
                raise RankmixError('"keys" must hold distinct labels, one for each of "values"')
            return dict(zip(keys, _decode(values), strict=True))
        case dict():
            raise RankmixError(f"an object with the fields {some(list(value))} has no meaning here")
    return value


def _decode_model(fields: dict[str, Any]) -> Model:
    arguments, classes = dict(fields), _classes()
    name = arguments.pop("model", None)
    if not isinstance(name, str) or name not in classes:
        raise RankmixError(
            f'"model" is {name!r:.80}; this version of rankmix has {", ".join(sorted(classes))}'
        )
    try:
        inspect.signature(classes[name]).bind(**arguments)
    except TypeError as error:
        raise RankmixError(f"the fields do not make a {name} ({error}); save it again") from None
    return classes[name](**{k: v if k in LABEL_LISTS else _decode(v) for k, v in arguments.items()})


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = bytearray()
        while len(content) <= MAX_BYTES and (block := file.read(2**20)):
            content += block
    if len(content) > MAX_BYTES:
        raise RankmixError(f"it is over {MAX_BYTES:,} bytes, the limit for a saved model")
    if not content.strip():
        raise RankmixError("the file is empty; save the model again")
    _core.ensure_memory(float(EXPANSION * len(content)), "the saved model")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RankmixError(f"line {line} is not UTF-8 text, so this is no saved model") from None


def _without_header(document: object) -> tuple[str, dict[str, Any]]:
    if not isinstance(document, dict) or document.get("format") not in (FORMAT, RATINGS_FORMAT):
        raise RankmixError(
            f'it lacks "format": "{FORMAT}", so it is no saved model; write one with '
            "model.save(path) or rankmix fit --save"
        )
    version = document.pop("version", None)
    if type(version) is not int or version < 1:
        raise RankmixError(f'"version" is {version!r:.80}, not a version; save the model again')
    if version > VERSION:
        raise RankmixError(
            f"it has format version {version}, from a newer rankmix, and this one reads up to "
            f"version {VERSION}; upgrade rankmix"
        )
    return document.pop("format"), document


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise RankmixError(f"the field {name!r:.80} comes twice; keep one of the two")
        fields[name] = value
    return fields


def _refuse_constant(word: str) -> NoReturn:
    raise RankmixError(f'{word} is not a JSON number; write infinity as "inf"')
