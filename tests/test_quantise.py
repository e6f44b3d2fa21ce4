import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from pan_verifier.detectors.runtimes.quantise import quantise

WIDTH = 64
PROBE = np.arange(100)[None]


def write_network(path, table, weights):
    """Looks tokens up in `table`, and multiplies them by `weights`."""
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "ids"], ["rows"], "lookup"),
            helper.make_node("MatMul", ["rows", "weights"], ["output"], "product"),
        ],
        "network",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, "tokens", WIDTH])],
        [
            numpy_helper.from_array(table.astype(np.float32), "table"),
            numpy_helper.from_array(weights.astype(np.float32), "weights"),
        ],
    )
    path.parent.mkdir()
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


@pytest.fixture(params=range(3))
def matrices(request):
    rng = np.random.default_rng(request.param)
    return rng.normal(size=(200, WIDTH)), rng.normal(size=(WIDTH, WIDTH))


@pytest.fixture
def measure(tmp_path):
    def error_and_graph(table, weights, precision):
        """The relative error on tokens that the probe does not hold."""
        folder = tmp_path / precision
        path = quantise(write_network(folder / "float.onnx", table, weights), PROBE, precision)
        ids = np.array([0, *range(100, 200)])
        (output,) = onnxruntime.InferenceSession(path).run(None, {"ids": ids[None]})
        exact = (table[ids] @ weights)[1:]
        return np.linalg.norm(output[0, 1:] - exact) / np.linalg.norm(exact), onnx.load(path).graph

    return error_and_graph


def test_a_loud_channel_is_evened_out_and_keeps_the_fast_product(matrices, measure):
    table, weights = matrices
    table[:, 0] *= 100
    weights[0] /= 100
    for precision in ("int8", "int8-careful"):
        error, graph = measure(table, weights, precision)
        assert error < 0.025
        assert "MatMulInteger" in {node.op_type for node in graph.node}


@pytest.mark.parametrize(
    ("loudness", "operator", "limit"), [(15, "MatMulNBits", 0.02), (200, "MatMul", 0.001)]
)
def test_a_loud_first_token_gets_more_precision(matrices, measure, loudness, operator, limit):
    table, weights = matrices
    table[0] *= loudness
    error, graph = measure(table, weights, "int8-careful")
    assert error < limit < measure(table, weights, "int8")[0]
    assert operator in {node.op_type for node in graph.node}


def test_no_matrix_stays_in_fp32(matrices, measure):
    error, graph = measure(*matrices, "int8")
    assert error < 0.035
    kinds = {tensor.data_type for tensor in graph.initializer if len(tensor.dims) == 2}
    assert kinds == {TensorProto.FLOAT16, TensorProto.INT8}


def test_a_network_in_blocks_has_no_plain_product(matrices, measure):
    error, graph = measure(*matrices, "int8-blocks")
    assert error < 0.02
    assert {node.op_type for node in graph.node if "MatMul" in node.op_type} == {"MatMulNBits"}


def test_channels_that_the_probe_never_wakes_stay_usable(matrices, measure):
    table, weights = matrices
    table = table.clip(min=0)
    table[:100, WIDTH // 4 :] = 0
    assert measure(table, weights, "int8-careful")[0] < 0.035
