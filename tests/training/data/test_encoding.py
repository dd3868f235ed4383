import numpy as np
import pytest

from models.inference.onnx_session import OnnxSession
from models.manifest import ModelInput
from training.data.encoding import PredictorEncoder
from training.export.graph_builder import GraphBuilder
from training.export.parity import make_probe_rows

PREDICTORS = (
    ModelInput("volume", low=0, high=50),
    ModelInput("fever", kind="flag"),
    ModelInput("grade", kind="level"),
    ModelInput("site", kind="category", levels=("a", "b", "c")),
)
VALUES = np.array([[1, 0, 0, 0], [2, 0, 1, 1], [4, 0, 2, 2], [40, 1, 2, 2]] * 5, dtype=np.float32)


def test_levels_keep_their_order_categories_are_one_hot_and_numbers_are_clipped():
    rows = np.array([[999, 1, 1, 2], [3, 0, 5, 0]], dtype=np.float32)
    assert PredictorEncoder.fit(PREDICTORS, VALUES).transform(rows).tolist() == [
        [50, 1, 1, 0, 0, 0, 1],
        [3, 0, 1, 1, 1, 0, 0],
    ]


def test_a_missing_value_is_imputed_with_the_median_or_the_frequencies():
    (row,) = PredictorEncoder.fit(PREDICTORS, VALUES).transform(np.full((1, 4), np.nan, np.float32))
    assert row.tolist() == [3, 0.25, 0.75, 0.5, 0.25, 0.25, 0.5]


def test_an_answer_of_under_five_patients_gets_no_column():
    encoder = PredictorEncoder.fit(PREDICTORS, VALUES[:-1])
    assert encoder.predictor_indices.tolist() == [0, 2, 2, 3, 3, 3]


def test_onnx_gives_identical_numbers():
    encoder = (
        PredictorEncoder.fit(PREDICTORS, VALUES).select_predictors([0, 2, 3]).standardise(VALUES)
    )
    assert encoder.transform(VALUES).std(axis=0) == pytest.approx(1)
    graph, rows = GraphBuilder(4), make_probe_rows(VALUES)
    model = graph.build_model({"design": encoder.to_graph(graph, graph.input)})
    actual = OnnxSession(model.SerializeToString()).run(rows)["design"]
    assert np.array_equal(actual, encoder.transform(rows))
