"""pyarrow, which is optional."""

from typing import Any

from tokenloom.errors import MissingExtraError


def import_pyarrow() -> Any:
    """The package, with `pyarrow.parquet` loaded."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise MissingExtraError("Parquet needs pyarrow: pip install pyarrow") from error
    return pyarrow
