"""A sample as it was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from readurn.model.classes import ReadClasses
from readurn.model.locus import Locus


@dataclass(frozen=True, eq=False)
class Sample:
    """The classes, and what else the input told.

    `dropped` counts the reads that are in no class, by reason. `facts` go into meta_info.json.
    """

    classes: ReadClasses
    dropped: Mapping[str, int] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    locus: Locus | None = None
