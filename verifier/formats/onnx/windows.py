"""The windows that a convolution or a pool slides over a tensor."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from verifier.formats.onnx.elements import Call, Tensor, check_size, require


def windows_of(
    call: Call, x: Tensor, kernel: tuple[int, ...], padding: int = 0, overhang: int = 0
) -> Tensor:
    """The result is batch × channels × places × kernel. A window has `padding` where it lies on
    the pads, and `overhang` where `ceil_mode` lets it reach past them.
    """
    rank, given = len(kernel), call.attributes.get
    strides, dilations = (given(key) or [1] * rank for key in ("strides", "dilations"))
    pads = given("pads") or [0] * 2 * rank
    fit = len(strides) == len(dilations) == rank == x.ndim - 2 and len(pads) == 2 * rank
    require(fit, f"its kernel, strides, dilations or pads are not those of {x.ndim - 2} axes")
    is_positive = min(*kernel, *strides, *dilations) >= 1 and min(pads) >= 0
    require(is_positive, "a kernel, stride, dilation or pad is too small")
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    axes = list(zip(x.shape[2:], strides, spans, strict=True))
    # Runtimes take an empty `auto_pad` for one that is not set.
    mode = call.choice("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
    if mode not in ("NOTSET", ""):
        needed = [((-(-n // s) - 1) * s + k - n) * (mode != "VALID") for n, s, k in axes]
        # Half of a negative total moves onnxruntime's first window, and ONNX's stays.
        is_clear = min(needed) >= -1 - (mode == "SAME_LOWER")
        require(is_clear, "runtimes differ on `auto_pad` with a stride so far past the kernel")
        totals = [max(total, 0) for total in needed]
        before = [(total + (mode == "SAME_LOWER")) // 2 for total in totals]
        automatic = before + [total - first for total, first in zip(totals, before, strict=True)]
        require(pads == automatic or not any(pads), "`auto_pad` and `pads` contradict each other")
        pads = automatic
    widths, extra = list(zip(pads[:rank], pads[rank:], strict=True)), [0] * rank
    if call.choice("ceil_mode", 0, 1):
        extra = [_overhang(*axis, *width) for axis, width in zip(axes, widths, strict=True)]
        is_clear = mode in ("NOTSET", "") or not any(extra)
        require(is_clear, "runtimes differ on `ceil_mode` with `auto_pad`")
    sizes = (
        n + sum(width) + more for (n, _, _), width, more in zip(axes, widths, extra, strict=True)
    )
    check_size([*x.shape[:2], *sizes])
    x = np.pad(x, [(0, 0), (0, 0), *widths], constant_values=padding)
    x = np.pad(x, [(0, more) for more in (0, 0, *extra)], constant_values=overhang)
    windows = sliding_window_view(x, spans, tuple(range(2, x.ndim)))
    return windows[:, :, *(slice(None, None, step) for step in (*strides, *dilations))]


def _overhang(size: int, stride: int, span: int, before: int, after: int) -> int:
    """How far one more window reaches past the pads. None starts after the tensor's end."""
    room = size + before + after - span
    return -room % stride if room + -room % stride < size + before else 0
