"""Bitmasks in vLLM's layout: int32 words, where bit t % 32 of word t // 32 allows token t."""

import ctypes
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError


class _Tensor(Protocol):
    def numpy(self) -> Any: ...


Array: TypeAlias = NDArray[Any] | _Tensor
"""A NumPy array or a torch tensor."""

_INT32, _UINT32 = np.dtype(np.int32), np.dtype(np.uint32)
_pointer_into = (ctypes.c_char * 0).from_buffer  # several times quicker than ndarray.ctypes


def new_bitmask(vocabulary_size: int, rows: int | None = None) -> NDArray[np.int32]:
    """A mask, or so many rows of masks, allowing everything. `torch.from_numpy` shares its memory."""
    words = (vocabulary_size + 31) // 32
    return np.full(words if rows is None else (rows, words), -1, dtype=np.int32)


def writable(bitmask: Any, dimensions: int) -> tuple[object, tuple[int, ...]]:
    """Return a pointer to a mask's own memory, and its shape."""
    try:
        array: Any = bitmask if isinstance(bitmask, np.ndarray) else bitmask.numpy()
        if array.ndim == dimensions and (array.dtype == _INT32 or array.dtype == _UINT32):
            return _pointer_into(array), array.shape
        fault = f"this one is {array.dtype} of shape {array.shape}"
    except (AttributeError, TypeError, ValueError, RuntimeError) as error:
        fault = str(error)
    raise ArgumentError(f"a bitmask must be a {dimensions}-D int32 array, writable, contiguous and on the CPU: {fault}")


def apply_bitmask(logits: Array, bitmask: Array) -> None:
    """Set the logits that the mask forbids, and those past its end, to -inf in place.

    Both hold one row or the same number of rows. The logits may be a tensor on any device.
    """
    scores: Any = logits
    words = np.asarray(bitmask if isinstance(bitmask, np.ndarray) else bitmask.numpy())
    if words.dtype not in (_INT32, _UINT32) or words.shape[:-1] != tuple(scores.shape[:-1]):
        raise ArgumentError(f"a {words.dtype} mask of shape {words.shape} for logits of shape {tuple(scores.shape)}")
    forbidden = np.ascontiguousarray(~words, dtype="<i4").view(np.uint8)
    width = min(scores.shape[-1], 32 * words.shape[-1])
    if isinstance(scores, np.ndarray):
        bits = np.unpackbits(forbidden, axis=-1, count=width, bitorder="little")
        np.copyto(scores[..., :width], -np.inf, where=bits.view(np.bool_))
    else:
        import torch

        # Only the packed bits travel to the device.
        places = torch.tensor([1, 2, 4, 8, 16, 32, 64, 128], dtype=torch.uint8, device=scores.device)
        spread = torch.from_numpy(forbidden).to(scores.device).unsqueeze(-1) & places
        scores[..., :width].masked_fill_(spread.flatten(-2)[..., :width].bool(), -np.inf)
    scores[..., width:] = -np.inf
