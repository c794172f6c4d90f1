"""What every result can do, given its `to_json()` and `document()`."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from .document import Document


class Shown(ABC):
    """Declare a subclass with `@dataclass(frozen=True, repr=False)`."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @abstractmethod
    def document(self) -> Document: ...

    def save(self, path: str | os.PathLike[str], force: bool = False) -> Path:
        """Write result.json, the tables as CSV and report.html into a new or empty folder."""
        from .saved import save

        return save(self, path, force)

    def plot(self, *titles: str) -> Any:
        """The report's charts as one Altair chart; or those whose titles hold these words."""
        from .charts import gallery

        return gallery(self.document(), titles)

    def _repr_html_(self) -> str:
        from .page import as_fragment

        return as_fragment(self.document())

    def __repr__(self) -> str:
        from ..terminal import as_text, rendered

        return as_text(rendered(self.document()))
