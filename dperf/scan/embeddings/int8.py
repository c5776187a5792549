"""Matrix products of 8-bit integers, by ONNX Runtime. NumPy has no quick ones."""

import os
import threading
from functools import cache
from typing import Any

import numpy as np

from dperf._typing import IntArray
from dperf.scores.embedding_kernels import ZERO_POINT

LEVELS = 127  # codes run from -LEVELS to LEVELS
MAX_DIMENSIONS = 2**15  # more could overflow a 32-bit sum

# A model of one operator. The tests check that `_MODEL` is this text in ONNX's binary form.
MODEL_TEXT = """
<ir_version: 8, opset_import: ["" : 13]>
products (uint8[M, K] left, int8[K, N] right, uint8 zero) => (int32[M, N] out) {
    out = MatMulInteger(left, right, zero)
}
"""
_MODEL = bytes.fromhex(
    "08083a93010a290a046c6566740a0572696768740a047a65726f12036f7574220d4d61744d756c496e7465676572"
    "3a00120870726f64756374735a180a046c65667412100a0e0802120a0a0312014d0a0312014b5a190a0572696768"
    "7412100a0e0803120a0a0312014b0a0312014e5a0e0a047a65726f12060a040802120062170a036f757412100a0e"
    "0806120a0a0312014d0a0312014e42040a00100d"
)
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_STARTING = threading.Lock()


def multiply(left: IntArray, right: IntArray) -> IntArray:
    """(left - ZERO_POINT) @ right, of uint8 and int8 codes. See `right_levels`."""
    with _STARTING:
        session = _session()
    inputs = {"left": left, "right": right, "zero": np.array(ZERO_POINT, np.uint8)}
    products: IntArray = session.run(None, inputs)[0]
    return products


@cache
def right_levels() -> int:
    """The largest code of the right side with which `multiply` is exact on this processor.

    Without VNNI, an x86 processor adds two products at a time in 16 bits, and the sum saturates.
    It cannot with half the levels: 2 x 255 x 63 is under 2^15.
    """
    dimensions = 64
    right = np.full((dimensions, 32), LEVELS, np.int8)
    for rows in (1, 32):  # one row may take other code
        left = np.full((rows, dimensions), ZERO_POINT + LEVELS, np.uint8)
        if (multiply(left, right) != dimensions * LEVELS * LEVELS).any():
            return LEVELS // 2
    return LEVELS


@cache
def _session() -> Any:
    # ONNX Runtime reports its use to its makers, unless this is set as it starts.
    before = os.environ.get(_NO_TELEMETRY)
    os.environ[_NO_TELEMETRY] = "1"
    try:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Dask's threads already fill the cores
        options.log_severity_level = 3  # errors only
        return onnxruntime.InferenceSession(_MODEL, options, providers=["CPUExecutionProvider"])
    finally:
        if before is None:
            del os.environ[_NO_TELEMETRY]
        else:
            os.environ[_NO_TELEMETRY] = before
