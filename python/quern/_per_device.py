"""Objects that serve on any device, and are built for each when they are first used there."""

from typing import Any

from ._devices import Device


class PerDevice:
    """The base of programs, kernels, structs and samplers."""

    def _build(self, device: Device) -> Any:
        raise NotImplementedError

    def _on(self, device: Device) -> Any:
        """What _build gave for the device."""
        built = self.__dict__.setdefault("_built", {})
        return built.get(device) or built.setdefault(device, self._build(device))

    def __getstate__(self) -> dict[str, Any]:
        """A copy, or another process, builds for itself."""
        return {name: value for name, value in vars(self).items() if name != "_built"}
