"""All the options of one comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ..core.data.options import DataOptions
from ..core.options import (
    ObjectiveOptions,
    RunOptions,
    SplitOptions,
    TrainingOptions,
    from_keywords,
)


@dataclass(frozen=True)
class Groups:
    """Each field of a subclass is one group of `Options`."""

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        kinds: list[Any] = [group.type for group in fields(cls)]
        return cls(*from_keywords(keywords, *kinds))

    def record(self) -> dict[str, Any]:
        """Every option by name, as a saved run holds it."""
        return {
            option.name: _recordable(getattr(group, option.name))
            for group in vars(self).values()
            for option in fields(group)
        }


@dataclass(frozen=True)
class Settings(Groups):
    data: DataOptions = field(default_factory=DataOptions)
    split: SplitOptions = field(default_factory=SplitOptions)
    objective: ObjectiveOptions = field(default_factory=ObjectiveOptions)
    training: TrainingOptions = field(default_factory=TrainingOptions)
    run: RunOptions = field(default_factory=RunOptions)


def _recordable(value: Any) -> Any:
    """Small values as they are; of an array, a frame or a class, only what it was."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, Path) or (isinstance(value, float) and value == float("inf")):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _recordable(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return list(value)
    return f"<{type(value).__name__}>"
