"""Turn what a caller passes into real numbers, or say why it is not."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FEW = 64  # entries; on fewer, starting a NumPy reduction takes longer than running it


def real_array(value: object, name: str) -> Array:
    """`value` as a plain array of booleans, integers or floats. It is not copied if it is one already."""
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; expected a dense array. Pass {name}.toarray().")
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise ValueError(f"{name} has masked entries; expected a number in each. Drop or fill them.")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} is ragged; expected rows that all have the same length.") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "c":
        raise TypeError(f"{name} holds complex numbers; expected real ones. Pass its real part if that is meant.")
    for entry in array.flat:  # a DataFrame of mixed columns arrives as objects
        if array.dtype.kind != "O" or not isinstance(entry, numbers.Real | np.bool_):
            found = str(entry) if isinstance(entry, str) else entry
            raise TypeError(f"{name} holds {found!r:.40}; expected numbers. Encode text, and fill missing values.")
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64. Rescale it.") from None


def require_finite(array: Array, name: str) -> None:
    if array.size:
        finite_range(array, name)


def finite_range(array: Array, name: str) -> tuple[Any, Any]:
    """The least entry and the greatest. A NaN or an infinity would reach one of them, and raises."""
    if array.size < FEW:
        low, high = array.flat[array.argmin()], array.flat[array.argmax()]
    else:
        low, high = array.min(), array.max()  # argmin would copy an array that is not contiguous
    if not -math.inf < low <= high < math.inf:
        index = np.unravel_index(np.argmin(np.isfinite(array)), array.shape)
        found = "NaN" if np.isnan(array[index]) else "infinity"
        raise ValueError(f"{name}{list(map(int, index))} is {found}; expected finite numbers. Drop or replace it.")
    return low, high


def real_number(value: object, name: str) -> float:
    """`value` as one finite float."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, (float, numbers.Real)):
        raise TypeError(f"{name} is {value!r:.40}; expected one real number.")
    if (isinstance(value, int) and value.bit_length() > 1023) or not math.isfinite(value):
        raise ValueError(f"{name} is {value!s:.40}; expected a finite number.")
    return float(value)


def whole_number(value: object, name: str) -> int:
    """`value` as an integer of 1 or more."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} is {value!r:.40}; expected a whole number, 1 or more.")
    return int(value)
