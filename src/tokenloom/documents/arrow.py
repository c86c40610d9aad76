"""pyarrow, which is optional."""

from typing import Any

from tokenloom.errors import needing


def import_pyarrow() -> Any:
    """The package, with `pyarrow.parquet` loaded."""
    with needing("parquet", "Parquet"):
        import pyarrow
        import pyarrow.parquet
    return pyarrow
