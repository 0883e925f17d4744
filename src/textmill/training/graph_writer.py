"""Writing an ONNX graph node by node, with its products in 8-bit integers if wanted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from textmill.training.integers import round_rows

_OPSET, _IR_VERSION, _RUNTIME_OPS = 23, 10, "com.microsoft"
FLOAT, INTEGER = TensorProto.FLOAT, TensorProto.INT64


@dataclass(frozen=True)
class Range:
    """Of the numbers that a matrix is given."""

    largest: float
    signed: bool


class GraphWriter:
    """A value is known by its name. Anything else that is given to a node becomes a constant."""

    def __init__(self) -> None:
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._output_names: dict[str, str] = {}

    def input(self, name: str, kind: int, shape: Sequence[int | None]) -> str:
        """None stands for a size that varies."""
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self._output_names[value] = name

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.node_of(1, operator, *inputs, **attributes)[0]

    def node_of(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """A node with `count` outputs."""
        names = [f"{operator}_{len(self._nodes)}_{index}" for index in range(count)]
        self._nodes.append(helper.make_node(operator, list(map(self._named, inputs)), names, **attributes))
        return names

    def product(self, x: str, weight: np.ndarray, given: Range | None, bias: np.ndarray | None = None) -> str:
        """`weight` is (outputs, inputs). With the range of `x`, both are rounded.

        That range is fixed. One taken from `x` itself would make a row's result depend on the other rows.
        """
        if given is None:
            found = self.node("MatMul", x, weight.T)
            return found if bias is None else self.node("Add", found, bias)
        zero = np.uint8(128 if given.signed else 0)
        step = np.float32(max(given.largest, 1e-30) / (255 - zero))
        integers, scales = round_rows(weight)
        rounded = self.node("QuantizeLinear", x, step, zero)
        more = () if bias is None else ("", bias)
        return self.node(
            "MatMulIntegerToFloat", rounded, integers.T, step, 1 / scales, zero, *more, domain=_RUNTIME_OPS
        )

    def finished(self) -> bytes:
        for node in self._nodes:
            for names in node.input, node.output:
                names[:] = [self._output_names.get(name, name) for name in names]
        outputs = list(map(helper.make_empty_tensor_value_info, self._output_names.values()))
        graph = helper.make_graph(self._nodes, "textmill", self._inputs, outputs, self._constants)
        sets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME_OPS, 1)]
        return bytes(helper.make_model(graph, opset_imports=sets, ir_version=_IR_VERSION).SerializeToString())

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)


type Ranges = Mapping[object, Range]
"""For each linear layer. One that is left out stays in float32."""
