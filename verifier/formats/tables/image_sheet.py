"""A table of data in an .npz file of images."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from verifier.abnet.aggregation import Array
from verifier.abnet.model import MAX_SIZE
from verifier.errors import InputError
from verifier.formats.tables.sheets import Sheet

MAX_CELLS = 2**28


class ImageSheet(Sheet):
    """A table of images. A byte is a pixel, divided by 255. Any labels are the last column."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.named = path, False
        try:
            if (
                sum(x.file_size for x in zipfile.ZipFile(io.BytesIO(data)).infolist())
                > 8 * MAX_CELLS
            ):
                raise InputError(f"the arrays are past the limit of {MAX_CELLS >> 27} GiB", path)
            arrays: Any = np.load(io.BytesIO(data), allow_pickle=False)
            images, self._labels = np.asarray(arrays["images"]), arrays.get("labels")
        except KeyError:
            raise InputError("an .npz file needs the arrays `images` and `labels`", path) from None
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"this is no .npz file of plain arrays: {error}", path) from None
        if images.ndim < 2 or not 0 < images.size <= MAX_CELLS or images.dtype.kind not in "buif":
            raise InputError(
                f"`images` needs a row of numbers for each image, up to {MAX_CELLS:,} in all", path
            )
        if self._labels is not None and np.shape(self._labels) not in (
            (len(images),),
            (len(images), 1),
        ):
            raise InputError(
                f"`labels` needs one entry for each of the {len(images):,} images", path
            )
        self._pixels = images.reshape(len(images), -1)
        self.names = [f"x{at + 1}" for at in range(self._pixels.shape[1])]
        self.names += ["labels"] * (self._labels is not None)

    def cells(self, column: int) -> list[str]:
        values = self._pixels[:, column] if column < self._pixels.shape[1] else self._labels.ravel()
        return list(values.astype(str).tolist())

    def numbers(self, columns: Sequence[int]) -> Array:
        if max(columns) >= self._pixels.shape[1]:
            raise InputError("`labels` is no feature", self.path)
        result = np.take(self._pixels, columns, axis=1).astype(np.float64)
        if self._pixels.dtype == np.uint8:
            result /= 255
        else:
            for row, at in np.argwhere(~(np.abs(result) <= MAX_SIZE))[:1].tolist():
                raise self.error(f"{result[row, at]} is missing, or too large", row, columns[at])
        return result

    def error(self, message: str, row: int, column: int) -> InputError:
        return InputError(f"row {row + 1}, column {column + 1}: {message}", self.path)
