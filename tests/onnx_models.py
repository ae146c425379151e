"""Small ONNX models, and what the reader and onnxruntime make of them, in this process."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from bnlogic.models.simulator import Run
from bnlogic.numbers.ieee import of_double
from support import CASES
from verifier.formats.arguments.reading import Reading


def built(nodes, x, constants=None, opset=18, outputs=("y",), output_type=None):
    """A model whose one input, `x`, has the type and the shape of this array."""
    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", kind, x.shape)],
        [helper.make_tensor_value_info(name, output_type or kind, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def network_of(model, folder, approximate=False):
    onnx.save(model, path := str(folder / "model.onnx"))
    return Reading(approximate=approximate).load([path], [])[0]


def printed(network, *inputs):
    values = [of_double(float(x)) for tensor in inputs for x in tensor.flat]
    return [float(x) for x in Run(network, values).next_output().values]


def runtime(model, x):
    """The first output, by onnxruntime's processor kernels with no rewriting of the graph."""
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level, settings.intra_op_num_threads = 4, 1
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), settings, ["CPUExecutionProvider"]
    )
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def fuses():
    return runtime(onnx.load(CASES / "fma.onnx"), np.float32([[16785408, 4097]])).item() == 1
