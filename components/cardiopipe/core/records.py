"""Immutable typed records, and their storage without pickle."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from safetensors import safe_open
from safetensors.numpy import save_file

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = np.ndarray


class Record(BaseModel):
    """Stored as one safetensors file: the arrays as tensors, the rest as JSON in its header."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)

    def save(self, path: Path) -> None:
        arrays: dict[str, Array] = {}

        def set_aside(array: Array) -> dict[str, str]:
            name = str(len(arrays))
            arrays[name] = np.array(array, order="C")
            return {"$array": name}

        tree = json.dumps(self.model_dump(), default=set_aside)
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(arrays, path, metadata={"record": tree})

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, framework="numpy") as file:
            tree = json.loads(
                file.metadata()["record"],
                object_hook=lambda node: file.get_tensor(node["$array"]) if "$array" in node else node,
            )
        return cls.model_validate(tree)


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
