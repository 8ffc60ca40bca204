"""Model files, and the bundled ones.

A model is a zip of data alone: `card.json`, the exported `network.onnx` where there is a network,
one `arrays/NAME.npy` for each weight, and under `advisers/NAME/` the network and weights of each
model that it consults. Nothing in it is pickled, and loading it runs no code.
"""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.typing import NDArray

from transphrase.errors import TransphraseError
from transphrase.limits import MAX_UNPACKED_BYTES, check_size

VERSION = 1
_UNSTATED = {"theme-encoder": {"by_time": False}}
"""By architecture, the settings of the stored models whose cards do not state them."""
Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Model:
    path: Path
    card: dict[str, Any]
    """`arch`, its `config`, and a record of the training."""
    version: str
    """A checksum of the content, which output records carry."""
    archive: zipfile.ZipFile
    folder: str = ""
    """Where in the archive its members are."""

    @property
    def arch(self) -> str:
        return str(self.card["arch"])

    @property
    def credit(self) -> dict[str, str]:
        """What a layer made by this model holds as `model`."""
        return {"name": self.path.stem, "version": self.version}

    def member(self, name: str) -> bytes:
        try:
            return self.archive.read(self.folder + name)
        except (KeyError, zipfile.BadZipFile, zlib.error):
            raise TransphraseError(f"{self.path}: the model is damaged; copy it again") from None

    def array(self, name: str) -> NDArray[Any]:
        array: NDArray[Any] = np.load(io.BytesIO(self.member(f"arrays/{name}.npy")))
        return array

    @cached_property
    def arrays(self) -> Arrays:
        folder = f"{self.folder}arrays/"
        members = (name for name in self.archive.namelist() if name.startswith(folder))
        return {name: self.array(name) for name in (m[len(folder) : -4] for m in members)}

    @property
    def advisers(self) -> dict[str, "Model"]:
        return {
            name: replace(self, card=card, folder=_adviser_folder(name))
            for name, card in self.card.get("advisers", {}).items()
        }


def _adviser_folder(name: str) -> str:
    return f"advisers/{name}/"


def bundled(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.model")


def load_model(path: Path) -> Model:
    try:
        check_size(path.stat().st_size, MAX_UNPACKED_BYTES)
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
        check_size(sum(member.file_size for member in archive.infolist()), MAX_UNPACKED_BYTES)
        card = orjson.loads(archive.read("card.json"))
        format, _ = card["v"], card["arch"]
    except OSError as error:
        raise TransphraseError(f"{path}: cannot open the model: {error.strerror}") from None
    except TransphraseError as error:
        raise TransphraseError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        raise TransphraseError(f"{path}: not a model; give a file written by train") from None
    if format != VERSION:
        raise TransphraseError(
            f"{path}: model format version {format!r} is not known to this release, "
            f"which reads version {VERSION}; upgrade transphrase"
        )
    if unstated := _UNSTATED.get(str(card["arch"])):
        card["config"] = unstated | card.get("config", {})
    checksum = zlib.crc32(repr([member.CRC for member in archive.infolist()]).encode())
    return Model(path, card, f"{checksum:08x}", archive)


def write_model(
    file: BinaryIO,
    card: Mapping[str, Any],
    arrays: Arrays,
    network: bytes | None = None,
    compress: bool = True,
    advisers: Mapping[str, Model] | None = None,
) -> None:
    """Write a model. The same content gives the same bytes."""
    if advisers:
        card = {**card, "advisers": {name: adviser.card for name, adviser in advisers.items()}}
    members = {"card.json": orjson.dumps({"v": VERSION, **card}, option=orjson.OPT_INDENT_2)}
    members |= _members("", arrays, network)
    for name, adviser in (advisers or {}).items():
        members |= _members(_adviser_folder(name), adviser.arrays, adviser.member("network.onnx"))
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)


def _members(folder: str, arrays: Arrays, network: bytes | None) -> dict[str, bytes]:
    members = {} if network is None else {f"{folder}network.onnx": network}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"{folder}arrays/{name}.npy"] = buffer.getvalue()
    return members
