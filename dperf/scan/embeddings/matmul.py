"""Matrix products of few bits, by ONNX Runtime.

NumPy has no quick ones of 8-bit integers. Its float32 ones take twice as long on some processors,
whose widest instructions its BLAS library does not use.
"""

import os
import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.scores.embedding_kernels import ZERO_POINT

LEVELS = 127  # codes run from -LEVELS to LEVELS
MAX_DIMENSIONS = 2**15  # more could overflow a 32-bit sum


class Model(NamedTuple):
    """A model of one operator. The tests check that `encoded` is `text` in ONNX's binary form."""

    text: str
    encoded: str  # in hexadecimal


INT8_MODEL = Model(
    """
    <ir_version: 8, opset_import: ["" : 13]>
    products (uint8[M, K] left, int8[K, N] right, uint8 zero) => (int32[M, N] out) {
        out = MatMulInteger(left, right, zero)
    }
    """,
    "08083a93010a290a046c6566740a0572696768740a047a65726f12036f7574220d4d61744d756c496e746567"
    "65723a00120870726f64756374735a180a046c65667412100a0e0802120a0a0312014d0a0312014b5a190a05"
    "726967687412100a0e0803120a0a0312014b0a0312014e5a0e0a047a65726f12060a040802120062170a036f"
    "757412100a0e0806120a0a0312014d0a0312014e42040a00100d",
)
FLOAT32_MODEL = Model(
    """
    <ir_version: 8, opset_import: ["" : 13]>
    products (float[M, K] left, float[N, K] right) => (float[M, N] out) {
        out = Gemm<transB = 1>(left, right)
    }
    """,
    "08083a83010a290a046c6566740a05726967687412036f7574220447656d6d2a0d0a067472616e73421801a0"
    "01023a00120870726f64756374735a180a046c65667412100a0e0801120a0a0312014d0a0312014b5a190a05"
    "726967687412100a0e0801120a0a0312014e0a0312014b62170a036f757412100a0e0801120a0a0312014d0a"
    "0312014e42040a00100d",
)
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_STARTING = threading.Lock()


def int8_products(left: IntArray, right: IntArray) -> IntArray:
    """(left - ZERO_POINT) @ right, of uint8 and int8 codes. See `right_levels`."""
    return _run(INT8_MODEL, left=left, right=right, zero=np.array(ZERO_POINT, np.uint8))


def float32_products(left: FloatArray, right: FloatArray) -> FloatArray:
    """left @ right.T, in float32."""
    return _run(FLOAT32_MODEL, left=left, right=right)


@cache
def right_levels() -> int:
    """The largest code of the right side with which `int8_products` is exact on this processor.

    Without VNNI, an x86 processor adds two products at a time in 16 bits, and the sum saturates.
    It cannot with half the levels: 2 x 255 x 63 is under 2^15.
    """
    dimensions = 64
    right = np.full((dimensions, 32), LEVELS, np.int8)
    for rows in (1, 32):  # one row may take other code
        left = np.full((rows, dimensions), ZERO_POINT + LEVELS, np.uint8)
        if (int8_products(left, right) != dimensions * LEVELS * LEVELS).any():
            return LEVELS // 2
    return LEVELS


def _run(model: Model, **inputs: AnyArray) -> AnyArray:
    with _STARTING:
        session = _session(model)
    products: AnyArray = session.run(None, inputs)[0]
    return products


@cache
def _session(model: Model) -> Any:
    # ONNX Runtime reports its use to its makers, unless this is set as it starts.
    before = os.environ.get(_NO_TELEMETRY)
    os.environ[_NO_TELEMETRY] = "1"
    try:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Dask's threads already fill the cores
        options.log_severity_level = 3  # errors only
        encoded = bytes.fromhex(model.encoded)
        return onnxruntime.InferenceSession(encoded, options, providers=["CPUExecutionProvider"])
    finally:
        if before is None:
            del os.environ[_NO_TELEMETRY]
        else:
            os.environ[_NO_TELEMETRY] = before
