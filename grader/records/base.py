"""What every record is made from."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A frozen, validated value that passes between stages."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **changes: object) -> Self:
        """A copy with these fields changed. They are not validated."""
        return self.model_copy(update=changes)
