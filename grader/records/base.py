"""What every record is made from."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A frozen, validated value that passes between stages."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
