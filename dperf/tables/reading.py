"""How an input was read: its format, the column that has each role, and what was not used.

A reader fills in a `Reading` and puts it on its Dataset with `attach`. `load` adds the format. Each
command prints `Reading.note` and puts it among its JSON settings. A report shows only the format,
as the names of columns are text from a file.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from dperf.messages import Note
from dperf.messages import tables as messages
from dperf.messages.tables import listed

if TYPE_CHECKING:
    import xarray as xr

ATTRIBUTE = "reading"


@dataclass(frozen=True)
class Reading:
    """How an input was read.

    Attributes:
        format: The name of the format, such as "pairs".
        roles: For each role, the column or array that has it, as the file names it.
        groups: The columns that are kept only to group by.
        unused: The columns or arrays that were not read.
        where: The rows that were chosen, such as "model=a".

    Example:
        >>> print(Reading("pairs", {"score": "LLR", "mated": "mated"}, unused=["seconds"]).note)
        Read as pairs: score from LLR, mated. Not used: seconds.
    """

    format: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    where: str = ""

    @classmethod
    def of(cls, attrs: Mapping[Any, Any]) -> Self:
        """What the attrs of a Dataset record, which may be nothing."""
        return cls(**json.loads(attrs.get(ATTRIBUTE, "{}")))

    def with_roles(self, roles: Mapping[str, str]) -> Self:
        """This reading with more roles, which come first."""
        return replace(self, roles={**roles, **self.roles})

    def attach(self, scores: "xr.Dataset") -> "xr.Dataset":
        """The Dataset with this reading in its attrs, as text, which any file format can hold."""
        return scores.assign_attrs({ATTRIBUTE: json.dumps(asdict(self))})

    @property
    def note(self) -> Note:
        """The one line that says all this."""
        roles = [
            role if name == role else f"{role} from {name}" for role, name in self.roles.items()
        ]
        if roles:
            sentences = [messages.READ_WITH_ROLES(format=self.format, roles=", ".join(roles))]
        else:
            sentences = [messages.READ_AS(format=self.format)]
        if self.where:
            sentences.append(messages.READ_WHERE(where=self.where))
        if self.groups:
            sentences.append(messages.READ_GROUPS(names=listed(self.groups)))
        if self.unused:
            sentences.append(messages.READ_UNUSED(names=listed(self.unused)))
        return messages.READING(sentences=sentences)
