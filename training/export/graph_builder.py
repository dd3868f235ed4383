"""A builder of ONNX graphs whose input is `X`: float32 [rows, columns], NaN for missing."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import TensorProto, compose, helper, numpy_helper

from models.inference.onnx_session import GRAPH_INPUT

OPSETS = {"": 18, "ai.onnx.ml": 3}
IR_VERSION = 9

type Operand = str | ArrayLike


class GraphBuilder:
    """Builds a graph for `width` input columns. Methods add nodes and return the output's name.

    A number or array passed in place of a tensor name becomes a constant: int64 if it holds
    integers, else of the graph's `dtype`.

        graph = GraphBuilder(width=3)
        score = graph.add_node("Sigmoid", graph.add_node("MatMul", graph.input, weights))
        model = graph.build_model({"probabilities": graph.add_complement_column(score)})
    """

    input = GRAPH_INPUT

    def __init__(self, width: int, dtype: DTypeLike = np.float32) -> None:
        self.width = width
        self.dtype = np.dtype(dtype)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._opsets = dict(OPSETS)
        self._name_counter = count()

    def add_constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> str:
        """Add `value` as an initializer of `dtype` (default: int64 or the graph's dtype)."""
        array = np.asarray(value)
        default_dtype = np.int64 if array.dtype.kind in "iu" else self.dtype
        name = f"c{next(self._name_counter)}"
        self._constants.append(numpy_helper.from_array(array.astype(dtype or default_dtype), name))
        return name

    def add_node(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node of the ONNX `operator` with one output."""
        return self.add_multi_output_node(operator, 1, *operands, **attributes)[0]

    def add_multi_output_node(
        self, operator: str, output_count: int, *operands: Operand, **attributes: Any
    ) -> list[str]:
        """Add a node of the ONNX `operator`; return the names of its `output_count` outputs."""
        inputs = [item if isinstance(item, str) else self.add_constant(item) for item in operands]
        names = [f"v{next(self._name_counter)}" for _ in range(output_count)]
        self._nodes.append(helper.make_node(operator, inputs, names, name=names[0], **attributes))
        return names

    def cast(self, value: str, dtype: DTypeLike | None = None) -> str:
        """Cast `value` to `dtype` (default: the graph's dtype)."""
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype))
        return self.add_node("Cast", value, to=element_type)

    def select_columns(self, value: str, indices: ArrayLike) -> str:
        """Select the columns of `value` at `indices`."""
        return self.add_node("Gather", value, np.asarray(indices, dtype=np.int64), axis=1)

    def fill_missing(self, value: str, fill: ArrayLike) -> str:
        """Replace each NaN in `value` with its column's entry of `fill`."""
        return self.add_node(
            "Where", self.add_node("IsNaN", value), np.asarray(fill, dtype=float), value
        )

    def add_complement_column(self, probability: str) -> str:
        """Turn `probability`, one column p, into the two columns [1 - p, p]."""
        return self.add_node("Concat", self.add_node("Sub", 1.0, probability), probability, axis=1)

    def add_logit(self, probability: str) -> str:
        """Add log(p / (1 - p)) of `probability`."""
        return self.add_node(
            "Log", self.add_node("Div", probability, self.add_node("Sub", 1.0, probability))
        )

    def add_squared_distances(self, value: str, points: NDArray[np.floating[Any]]) -> str:
        """Add the squared Euclidean distances from the rows of `value` to `points`.

        The result is float64 [rows, points]: in float32, cancellation loses small distances.
        """
        rows, points = self.cast(value, np.float64), points.astype(np.float64)
        constants = (
            self.add_constant(array, np.float64) for array in (-2 * points.T, (points**2).sum(1))
        )
        squared = self.add_node(
            "Add",
            self.add_node("Gemm", rows, *constants),
            self.add_node("ReduceSumSquare", rows, [1]),
        )
        return self.add_node("Relu", squared)

    def embed_model(self, model: onnx.ModelProto, value: str) -> dict[str, str]:
        """Inline `model` with `value` as its input; return its outputs by their original names."""
        subgraph = compose.add_prefix(model, f"m{next(self._name_counter)}_").graph
        self._nodes.append(helper.make_node("Identity", [value], [subgraph.input[0].name]))
        self._nodes.extend(subgraph.node)
        self._constants.extend(subgraph.initializer)
        for opset in model.opset_import:
            self._opsets.setdefault(opset.domain, opset.version)
        return {
            original.name: prefixed.name
            for original, prefixed in zip(model.graph.output, subgraph.output, strict=True)
        }

    def build_model(self, outputs: Mapping[str, str]) -> onnx.ModelProto:
        """Return the ONNX model. `outputs` maps each output's name to a tensor of this graph."""
        element_type = helper.np_dtype_to_tensor_dtype(self.dtype)
        output_nodes = [
            helper.make_node("Cast", [value], [name], to=element_type)
            for name, value in outputs.items()
        ]
        graph = helper.make_graph(
            self._nodes + output_nodes,
            "ictus",
            [helper.make_tensor_value_info(self.input, TensorProto.FLOAT, [None, self.width])],
            [helper.make_tensor_value_info(name, element_type, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid(*opset) for opset in sorted(self._opsets.items())]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
