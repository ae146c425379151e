"""Whether a network's inputs are the pixels of an image, and in which order they come."""

import math
import re
from typing import NamedTuple

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from verifier.formats.files import read_unpacked
from verifier.formats.models import is_onnx

_LEAST_SIDE, _LEAST_GUESSED_SIDE = 2, 6


class ImageLayout(NamedTuple):
    """The pixels come row by row."""

    height: int
    width: int
    channels: int = 1
    # Whether each channel is a whole plane. If not, a pixel's channels stand side by side.
    is_planar: bool = False

    def inputs_at(self, row: int, column: int) -> list[int]:
        pixel, area = row * self.width + column, self.height * self.width
        places = range(self.channels)
        return [x * area + pixel if self.is_planar else pixel * self.channels + x for x in places]


def image_layout(model: Model) -> ImageLayout | None:
    """An ONNX file tells it by the shape of its input. Otherwise the inputs are taken for a square
    image if their number is a square and their names differ only in their digits.
    """
    count = len(model.inputs)
    shape = _onnx_shape(model.source) if is_onnx(model.source) else []
    if math.prod(shape) == count and min(shape, default=0) >= _LEAST_SIDE:
        if len(shape) == 2:
            return ImageLayout(shape[0], shape[1])
        if len(shape) == 3 and shape[0] == 3:
            return ImageLayout(shape[1], shape[2], 3, is_planar=True)
        if len(shape) == 3 and shape[2] == 3:
            return ImageLayout(shape[0], shape[1], 3)
    side, patterns = math.isqrt(count), {re.sub(r"\d+", "0", x) for x in model.input_names}
    is_square = side * side == count and side >= _LEAST_GUESSED_SIDE and len(patterns) == 1
    return ImageLayout(side, side) if is_square and isinstance(model, Network) else None


def _onnx_shape(path: str) -> list[int]:
    """The sizes above 1 of the first input that is no weight."""
    import onnx

    graph = onnx.load_model_from_string(read_unpacked(path)).graph
    weights = {tensor.name for tensor in graph.initializer}
    shapes = (x.type.tensor_type.shape.dim for x in graph.input if x.name not in weights)
    return [size.dim_value for size in next(shapes, ()) if size.dim_value > 1]
