"""The device's own times, and the account of what it ran.

Work is lazy, so inside any of these blocks start it with eval, or read its result.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from . import _core
from ._devices import Device, DeviceLike, device_for


class Event:
    """A mark that is done when all work started on the device so far is."""

    def __init__(self, device: DeviceLike = None) -> None:
        self._handle = _core.create_event(device_for(device), False)

    def wait(self) -> None:
        """Waits for it, and not for later work."""
        _core.ask_event(self._handle, "wait")

    def is_done(self) -> bool:
        """Whether it is done. It does not wait."""
        return _core.ask_event(self._handle, "is_done")


class Timer:
    """Times the launches and copies that a `with` block starts. Timers may overlap."""

    def __init__(self, device: DeviceLike = None) -> None:
        self.device = device_for(device)
        self._handle: _core.Handle | None = None
        self._has_ended = False

    def __enter__(self) -> Self:
        self._handle, self._has_ended = _core.create_event(self.device, True), False
        return self

    def __exit__(self, *exception: object) -> None:
        _core.ask_event(self._handle, "end")
        self._has_ended = True

    @property
    def ms(self) -> float:
        """The device's milliseconds, without the gaps between commands. This waits for them."""
        if not self._has_ended:
            raise RuntimeError("a timer has its time once its `with` block has ended")
        return _core.ask_event(self._handle, "ms")


class ProfileRow(NamedTuple):
    """A kernel, or a kind of copy. `program` is the number under which explain shows its source."""

    name: str
    program: int
    calls: int
    bytes: int
    ms: float


@dataclass
class Profile:
    """The device's time by kernel, longest first. It prints as a table."""

    text: str = ""
    rows: list[ProfileRow] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text


@dataclass
class Explanation:
    """The launches and copies with their source, as `text` and as a `graph` in Graphviz's DOT."""

    text: str = ""
    graph: str = ""

    def __str__(self) -> str:
        return self.text


# A device keeps one record of each kind, so a second block would empty that of the first.
_running: dict[tuple[Device, object], object] = {}


@contextlib.contextmanager
def _recording(
    switch: Callable[[Device, bool], Any], device: Device, finish: Callable[..., None]
) -> Iterator[None]:
    if _running.setdefault((device, switch), finish) is not finish:
        raise RuntimeError(f"another {switch.__name__} block is open on {device}")
    try:
        switch(device, True)
        try:
            yield
        finally:
            finish(*switch(device, False))
    finally:
        del _running[device, switch]


@contextlib.contextmanager
def profile(device: DeviceLike = None) -> Iterator[Profile]:
    """Adds up the device's time by kernel. The Profile is filled in when the block ends, which
    waits for the device."""
    result = Profile()

    def finish(text: str, rows: list[Any]) -> None:
        result.text, result.rows = text, list(map(ProfileRow._make, rows))

    with _recording(_core.profile, device_for(device), finish):
        yield result


@contextlib.contextmanager
def explain(device: DeviceLike = None) -> Iterator[Explanation]:
    """Notes each launch and copy, with what it fuses and why its results are stored. The
    Explanation is filled in when the block ends."""
    result = Explanation()

    def finish(text: str, graph: str) -> None:
        result.text, result.graph = text, graph

    with _recording(_core.explain, device_for(device), finish):
        yield result
