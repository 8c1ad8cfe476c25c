"""Models of other libraries as model files."""

import json
import struct
from typing import Any

import numpy as np


def bernoulli_rbm_bytes(rbm: Any) -> bytes:
    """A fitted BernoulliRBM in the safetensors format. Like it, the model takes grey values."""
    tensors = {
        "weights": rbm.components_.T,
        "visible.bias": rbm.intercept_visible_,
        "hidden.bias": rbm.intercept_hidden_,
    }
    width = len(rbm.intercept_visible_)
    columns = {
        "width": width,
        "names": list(getattr(rbm, "feature_names_in_", [])),
        "binarize": "grey",
        "variables": [{"first": 0, "count": width, "intensity": True}],
    }
    header: dict[str, Any] = {"__metadata__": {"rbmkit_columns": json.dumps(columns)}}
    body = b""
    for name, tensor in tensors.items():
        start = len(body)
        body += np.asarray(tensor, "<f4").tobytes()
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [start, len(body)]}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body
