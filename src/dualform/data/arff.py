"""Weka's ARFF, dense or sparse, with the types that it declares."""

import re
from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from dualform.data.cells import Matrix
from dualform.data.limits import check_shape
from dualform.data.schema import ColumnType
from dualform.data.spelling import clean
from dualform.data.table import Table
from dualform.data.text_file import Piece
from dualform.data.typed import Kind
from dualform.errors import InputError
from dualform.text import counted, quoted

_START = re.compile(r"(\s*%.*\n)*+\s*@relation\s", re.I)
_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.I)
_COMMENTED = re.compile(r"""^((?:[^%'"]|'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")*+)%.*""")
_VALUE = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^\s,]+""")
_WEIGHT = re.compile(r"(?<=[\s,}])\{ *[0-9.eE+-]+ *\}$")
# The parser would cut the decimals off an "integer", which Weka keeps, and it knows no dates.
_TYPES = {"int": "numeric", "rea": "numeric", "num": "numeric", "dat": "string"}
_CAUSES = {
    "BadDataFormat": "does not have one value for each attribute",
    "BadNominalValue": "has a value that its attribute does not declare",
    "BadNumericalValue": "has a word where its attribute declares a number",
    "BadAttributeName": "repeats the name of an attribute",
    "BadAttributeType": "declares a type other than numeric, string, date or a list of values",
}


def is_arff(start: str) -> bool:
    return _START.match(start) is not None


def read_arff(pieces: Iterable[Piece], name: str) -> Table:
    from scipy import sparse
    from sklearn.externals import _arff  # liac-arff, as scikit-learn keeps it up for OpenML.

    first_lines, texts = zip(*pieces, strict=True)
    text, line, content = "".join(texts), 0, ""

    formats: dict[int, str] = {}  # Each attribute's type, as it is written.
    weighted = 0

    def source() -> Iterator[str]:
        """The lines as Weka allows them, in the narrower form that the parser takes."""
        nonlocal line, content, weighted
        for line, content in enumerate(text.rstrip().split("\n"), first_lines[0]):  # noqa: B007
            plain = (_COMMENTED.sub(r"\1", content) if "%" in content else content).strip()
            if attribute := _ATTRIBUTE.match(plain):
                written = formats[len(formats)] = attribute[2]
                yield f"@attribute {attribute[1]} {_TYPES.get(written[:3].lower(), written)}"
            elif plain.startswith("@"):
                yield "@relation table" if is_arff(plain) else plain
            else:
                plain, has_weight = _WEIGHT.subn("", plain) if plain[-1:] == "}" else (plain, 0)
                plain, weighted = plain.rstrip(", \t"), weighted + has_weight
                values = _VALUE.findall(plain) if plain[:1] != "{" else ()
                yield ",".join(values) if len(values) == len(formats) else plain

    is_sparse = re.search(r"^\s*@data\b.*\n(\s*%.*\n)*+\s*\{", text, re.I | re.M) is not None
    lines, starts, columns, values = [], [0], array("i"), array("d")
    try:
        file = _arff.load(source(), True, _arff.LOD_GEN if is_sparse else _arff.DENSE_GEN)
        names, types = zip(*file["attributes"], strict=True)
        codes = {j: {"": 0} for j, kind in enumerate(types) if kind == "STRING"}
        for row in file["data"]:
            for j, value in sorted(row.items()) if is_sparse else enumerate(row):
                if not 0 <= j < len(names):  # The parser lets it pass, and SciPy checks no bounds.
                    raise _arff.BadDataFormat(content)
                if j in codes:
                    value = codes[j].setdefault(value or "", len(codes[j]))
                columns.append(j)
                values.append(np.nan if value is None else value)
            lines.append(line)
            starts.append(len(values))
    except (_arff.ArffException, ValueError, TypeError) as error:
        cause = _CAUSES.get(type(error).__name__, "is not what ARFF allows there")
        raise InputError(f"{name}, line {line}: {quoted(content)} {cause}.") from None
    shape = len(lines), len(names)
    check_shape(name, *shape, stored=len(values))
    X = sparse.csr_array((np.asarray(values), columns, np.array(starts, np.int32)), shape=shape)
    declared = {j: kind for j, kind in enumerate(types) if isinstance(kind, list)} | codes
    categories = {j: tuple(text or "" for text in texts or [""]) for j, texts in declared.items()}
    cells = Matrix(X if is_sparse else X.toarray(), categories)
    kinds = {j: ColumnType(Kind.CATEGORY) for j in declared.keys() - codes.keys()}
    for j, written in formats.items():
        if written[:4].lower() == "date":
            order = re.match(r"""date\s+['"]?([dM])""", written[:4].lower() + written[4:])
            kinds[j] = ColumnType(Kind.DATE, day_first=order[1] == "d" if order else None)
    notes = [f"{counted(weighted, 'row')} of {name} have a weight, which is not used."]
    return Table(
        name,
        cells,
        tuple(map(clean, names)),
        np.array(lines),
        tuple(notes * bool(weighted)),
        declared=kinds,
        strings=frozenset(codes),
    )
