"""Names for the types that signatures in several packages share."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

AnyArray: TypeAlias = NDArray[Any]
BoolArray: TypeAlias = NDArray[np.bool_]
FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]

if TYPE_CHECKING:
    import xarray as xr

# Only newer releases of xarray give it type arguments.
XarrayVariable: TypeAlias = "xr.Variable[Any, Any, Any]"  # type: ignore[type-arg, unused-ignore]

# Whether larger or smaller scores are better.
Polarity: TypeAlias = Literal["similarity", "distance"]
# How two embeddings are compared.
Metric: TypeAlias = Literal["cosine", "dot", "euclidean"]
