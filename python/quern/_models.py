"""TensorFlow Lite models."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core
from ._conversion import asarray
from ._devices import Device, DeviceLike, device_for
from ._dtypes import DType
from ._per_device import PerDevice
from ._table import table

if TYPE_CHECKING:
    from ._array import Array

# By qn_tensor_role.
_ROLES = (None, "boxes", "classes", "scores", "count")


class TensorInfo(NamedTuple):
    """An input or output of a model.

    An element q stands for scale * (q - zero_point), and the scale is 0 if it is not quantised. The
    results of the detection operator have the `role` "boxes", "classes", "scores" or "count". Where
    the model's metadata gives `mean` and `std`, the input stands for (pixel - mean) / std.
    """

    name: str
    shape: tuple[int, ...]
    dtype: DType
    scale: float
    zero_point: int
    role: str | None
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def dequantize(self, values: Any) -> Array:
        """The real numbers that the tensor's elements stand for, in float32."""
        reals = asarray(values, "float32")
        return (reals - self.zero_point) * self.scale if self.scale else reals

    def quantize(self, reals: Any) -> Array:
        """The nearest elements that the tensor can hold."""
        if not self.scale or self.dtype.kind == "f":
            return asarray(reals, self.dtype)
        limits = np.iinfo(self.dtype)
        steps = table.rint(asarray(reals, "float32") / self.scale) + self.zero_point
        return table.astype(table.clip(steps, limits.min, limits.max), self.dtype)


def _tensors(rows: list[Any]) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo._make((*first, _ROLES[role], tuple(mean), tuple(std)))
        for *first, role, mean, std in rows
    )


class Model(PerDevice):
    """A TensorFlow Lite model, from the path of a .tflite file or from its contents as bytes.

    It is checked and loaded at once for `device`, and for any other when it first gets arrays from
    there. A damaged file raises ValueError. An operator that Quern lacks, and a model compiled for
    the Edge TPU, raise UnsupportedError.
    """

    def __init__(
        self,
        source: str | os.PathLike[Any] | bytes | bytearray | memoryview,
        *,
        device: DeviceLike = None,
    ) -> None:
        if isinstance(source, bytes | bytearray | memoryview):
            self._source = bytes(source), False
        else:
            self._source = os.fsencode(os.path.abspath(source)), True
        self.device = device_for(device)
        _, inputs, outputs = self._on(self.device)
        self.inputs, self.outputs = _tensors(inputs), _tensors(outputs)

    def _build(self, device: Device) -> tuple[Any, ...]:
        return _core.load_model(device, *self._source)

    @functools.cached_property
    def labels(self) -> list[str]:
        """The lines of the labels file that is packed into the model, if it has one."""
        text = _core.model_labels(self._on(self.device)[0]).removeprefix("\ufeff")
        return [line.strip() for line in text.rstrip().split("\n")] if text.strip() else []

    def __call__(self, *inputs: Any) -> Any:
        """The output, or a tuple if there are several, for one array of each input's exact shape
        and type. It does not wait. Under jit, the work before and after it fuses with its own."""
        if len(inputs) != len(self.inputs):
            raise TypeError(f"the model takes {len(self.inputs)} arrays, and got {len(inputs)}")
        outputs = _core.run_model(self._on(_core.device_in(inputs) or self.device)[0], inputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{tensor.dtype}{list(tensor.shape)}" for tensor in tensors)
            for tensors in (self.inputs, self.outputs)
        )
        return f"<Model from {inputs} to {outputs}>"
