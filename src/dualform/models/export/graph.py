"""Building an ONNX graph by writing arithmetic. All numbers are float64, as in the learners."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from dualform.errors import InputError
from dualform.resources import format_size

_OPSET, _IR_VERSION = 17, 8  # Those of ONNX 1.12, so that older runtimes read the file.
_MOST_BYTES = 2**31 - 2**24  # A protocol buffer ends at 2 GiB.


class Graph:
    """Its one input is a table [row, column]."""

    def __init__(self, width: int) -> None:
        self.input, self._width = Tensor(self, "X"), width
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._numbers, self._bytes = count(), 0

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> "Tensor":
        """An operand is a tensor, a Python number, which becomes a float, or an array."""
        names = [self._name_of(each) for each in operands]
        result = Tensor(self, f"{operator}{next(self._numbers)}")
        self._nodes.append(helper.make_node(operator, names, [result.name], **attributes))
        return result

    def for_each_row(self, rows: "Tensor", function: Callable[["Tensor"], "Tensor"]) -> "Tensor":
        """The results for one row at a time, stacked, where all at once would take much memory."""
        outer, self._nodes = self._nodes, []
        result = function(row := Tensor(self, f"row{next(self._numbers)}"))
        taken, given = ([_declared(each.name, np.float64, [None])] for each in (row, result))
        body, self._nodes = helper.make_graph(self._nodes, f"for_{row.name}", taken, given), outer
        return self.apply("Scan", rows, body=body, num_scan_inputs=1)

    def require_room(self, cells: int) -> None:
        if (size := self._bytes + 8 * cells) > _MOST_BYTES:
            raise InputError(f"This model needs {format_size(size)}, and an ONNX file holds 2 GB.")

    def serialised(
        self, outputs: dict[str, "Output"], release: str, notes: dict[str, str]
    ) -> bytes:
        named = [helper.make_node("Identity", [own.tensor.name], [k]) for k, own in outputs.items()]
        graph = helper.make_graph(
            [*self._nodes, *named],
            "dualform",
            [_declared(self.input.name, np.float64, ["rows", self._width])],
            [_declared(name, own.dtype, ["rows", *own.shape]) for name, own in outputs.items()],
            self._constants,
        )
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="dualform",
            producer_version=release,
        )
        helper.set_model_props(model, notes)
        return bytes(model.SerializeToString())

    def _name_of(self, operand: Any) -> str:
        if isinstance(operand, Tensor):
            return operand.name
        array = operand if isinstance(operand, np.ndarray) else np.array(float(operand))
        self.require_room(array.size)
        self._bytes += 8 * array.size
        self._constants.append(numpy_helper.from_array(array, f"constant{next(self._numbers)}"))
        return str(self._constants[-1].name)


def _operator(name: str, is_reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def apply(self: "Tensor", other: Any) -> "Tensor":
        other = other.astype(np.float64) if isinstance(other, np.ndarray) else other
        return self.graph.apply(name, *((other, self) if is_reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Its operators broadcast as NumPy's do."""

    graph: Graph
    name: str

    __array_ufunc__ = None  # An array on the left then leaves the operation to this.
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __pow__, __matmul__ = _operator("Div"), _operator("Pow"), _operator("MatMul")
    __gt__, __lt__, __ge__ = _operator("Greater"), _operator("Less"), _operator("GreaterOrEqual")

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.apply(operator, self, *others, **attributes)

    def __abs__(self) -> "Tensor":
        return self.apply("Abs")

    def where(self, chosen: Any, otherwise: Any) -> "Tensor":
        return self.apply("Where", chosen, otherwise)

    def clip(self, least: Any, most: Any) -> "Tensor":
        """NaN stays NaN, which ONNX's own Min and Max do not promise."""
        return (self < least).where(least, (self > most).where(most, self))

    def as_numbers(self) -> "Tensor":
        return self.apply("Cast", to=TensorProto.DOUBLE)

    def take(self, positions: Any, axis: int = 1) -> "Tensor":
        return self.apply("Gather", np.asarray(positions, np.int64), axis=axis)

    def sum(self, keepdims: bool = True) -> "Tensor":
        """Over the axis after the rows."""
        return self.apply("ReduceSum", np.array([1], np.int64), keepdims=int(keepdims))

    def max(self) -> "Tensor":
        """Of each row, as a column."""
        return self.apply("ReduceMax", axes=[1])

    def beside(self, *others: "Tensor") -> "Tensor":
        return self.apply("Concat", *others, axis=1)


@dataclass(frozen=True)
class Output:
    """`shape` is that of one row's result."""

    tensor: Tensor
    shape: tuple[int, ...] = ()
    dtype: Any = np.float64


def _declared(name: str, dtype: Any, shape: list[Any]) -> Any:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )
