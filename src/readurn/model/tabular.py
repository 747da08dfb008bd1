"""What every result that is a table can do."""

from __future__ import annotations

import html
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl


class Tabular(ABC):
    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """The result as a polars frame."""

    def to_pandas(self) -> Any:
        """The result as a pandas frame."""
        import pandas as pd

        # Column by column, because polars' own conversion needs pyarrow.
        return pd.DataFrame({column.name: column.to_numpy() for column in self.to_polars()})

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self).strip('<>'))}</p>{self.to_polars()._repr_html_()}"


class Columns(Tabular):
    """A table of named arrays, each of which is also an attribute."""

    def __init__(self, columns: dict[str, Any]) -> None:
        vars(self).update(columns)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(vars(self))

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(vars(self))}>"
