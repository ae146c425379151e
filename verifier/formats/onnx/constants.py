"""The tensors that a file stores, and their element types."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bnlogic.numbers.ieee import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, IeeeSystem
from verifier.formats.onnx.elements import Refused, Tensor, check_size, require
from verifier.formats.scanner import shown

FLOATS: dict[int, IeeeSystem] = {
    TensorProto.FLOAT: FLOAT32,
    TensorProto.FLOAT16: FLOAT16,
    TensorProto.BFLOAT16: BFLOAT16,
    TensorProto.DOUBLE: FLOAT64,
}
_INTEGERS = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_PLAIN = {*FLOATS, *map(TensorProto.DataType.Value, ["BOOL", *_INTEGERS])}


def type_name(element_type: int) -> str:
    return str(TensorProto.DataType.Name(element_type))


def dtype_of(element_type: int) -> np.dtype[Any]:
    require(element_type in _PLAIN, f"the type {type_name(element_type)} is not read")
    dtype: np.dtype[Any] = np.dtype(helper.tensor_dtype_to_np_dtype(element_type))
    # Early releases of onnx give the bits of a bfloat16 as an integer, or a float32 in its place.
    if element_type == TensorProto.BFLOAT16 and dtype.name != "bfloat16":
        raise Refused("reading bfloat16 needs onnx 1.19 or later")
    return dtype


def widened(constant: Tensor) -> Tensor:
    """A constant of 16-bit floats as float32, in which operators compute. Any other is kept."""
    return constant.astype(np.float32) if "float16" in constant.dtype.name else constant


def array_of(tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Tensor:
    if isinstance(tensor, onnx.SparseTensorProto):
        return _dense(tensor)
    name = f"the tensor {shown(tensor.name)}"
    require(tensor.data_type in _PLAIN, f"{name} is of {type_name(tensor.data_type)}, not read")
    require(min(tensor.dims, default=0) >= 0, f"{name} has a negative size")
    require(tensor.data_location == TensorProto.DEFAULT, f"{name} is sparse and stored outside")
    dtype_of(tensor.data_type)
    return numpy_helper.to_array(tensor)


def _dense(sparse: onnx.SparseTensorProto) -> Tensor:
    """The indices are positions in row-major order, or are rows of coordinates."""
    values, indices, shape = array_of(sparse.values), array_of(sparse.indices), tuple(sparse.dims)
    check_size(shape)
    if indices.ndim == 2:
        indices = np.asarray(np.ravel_multi_index(tuple(indices.T), shape))
    fits = values.ndim == 1 and indices.shape == values.shape and indices.dtype.kind == "i"
    if not fits or (indices < 0).any() or len(np.unique(indices)) < len(indices):
        raise Refused(f"the indices of the sparse tensor {shown(sparse.values.name)} do not fit")
    dense = np.zeros(math.prod(shape), values.dtype)
    dense[indices] = values
    return dense.reshape(shape)
