"""A model file's arrays, as members of its archive. No array and no row is written twice."""

import hashlib
import io
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NARROWEST_ROW = 32  # Bytes. A narrower row costs hardly more than its number.
_TRIAL = 2**18  # Bytes of an array that are compressed to see whether the rest would repay it.
_WORTH_COMPRESSING = 0.8  # Measured numbers shrink by a twentieth, and very slowly.


class Members:
    """Gathers arrays. `add` returns the JSON that stands for one, which `write` fills in."""

    def __init__(self) -> None:
        self._added: list[tuple[NDArray[Any], dict[str, Any]]] = []

    def add(self, array: NDArray[Any]) -> dict[str, Any]:
        node: dict[str, Any] = {}
        self._added.append((array, node))
        return node

    def write(self, archive: zipfile.ZipFile) -> None:
        positions: dict[Any, int] = {}

        def stored(array: NDArray[Any]) -> dict[str, int]:
            content = np.ravel(array, "K").view(np.uint8)
            key = array.dtype.str, array.shape, array.strides, hashlib.sha256(content.data).digest()
            if key not in positions:
                positions[key] = len(positions)
                _write_member(archive, positions[key], array, content)
            return {"array": positions[key]}

        tables: dict[Any, list[tuple[NDArray[Any], dict[str, Any]]]] = {}
        for array, node in self._added:
            if array.ndim == 2 and array.flags.c_contiguous and array[:1].nbytes >= _NARROWEST_ROW:
                tables.setdefault((array.dtype.str, array.shape[1]), []).append((array, node))
            else:
                node |= stored(array)
        for alike in tables.values():
            distinct, places = _distinct_rows([table for table, _ in alike])
            pool = None if distinct is None else stored(distinct)
            for (table, node), own in zip(alike, places, strict=True):
                node |= stored(table) if pool is None else {"rows": [pool, stored(own)]}


def read_member(archive: zipfile.ZipFile, position: int) -> NDArray[Any]:
    content = archive.read(f"{position}.npy")  # Whole, so that the checksum is tested first.
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


def _distinct_rows(tables: list[NDArray[Any]]) -> tuple[NDArray[Any] | None, list[NDArray[Any]]]:
    """Their distinct rows, or None if no row repeats, and the place of each table's among them."""
    rows = tables[0] if len(tables) == 1 else np.concatenate(tables, dtype=tables[0].dtype)
    as_bytes = rows.view(np.dtype((np.void, rows[0].nbytes)))[:, 0]
    _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    kept = np.sort(firsts)  # In their own order, neighbours are alike and places mostly count up.
    places = kept.searchsorted(firsts).astype(np.min_scalar_type(len(kept)))[places]
    parts = np.split(places, np.cumsum([len(table) for table in tables[:-1]]))
    return (rows[kept] if len(kept) < len(rows) else None), parts


def _write_member(
    archive: zipfile.ZipFile, position: int, array: NDArray[Any], content: Any
) -> None:
    info, trial = zipfile.ZipInfo(f"{position}.npy"), content[len(content) // 2 :][:_TRIAL]
    if len(zlib.compress(trial, 1)) < _WORTH_COMPRESSING * len(trial):
        info.compress_type = zipfile.ZIP_DEFLATED
    with archive.open(info, "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)
