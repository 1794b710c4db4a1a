"""Array and table types that the project format can store."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo


def _put_array(array: NDArray[Any], info: SerializationInfo) -> str:
    store: Any = info.context
    name = f"array{len(store)}"
    store[name] = array
    return name


def _get_array(name: str, info: ValidationInfo) -> NDArray[Any]:
    store: Any = info.context
    return store[name]


def _put_table(table: pd.DataFrame, info: SerializationInfo) -> dict[str, str]:
    return {
        name: _put_array(np.asarray(column, None if pd.api.types.is_numeric_dtype(column) else str), info)
        for name, column in table.items()
    }


def _get_table(columns: dict[str, str], info: ValidationInfo) -> pd.DataFrame:
    return pd.DataFrame({name: _get_array(key, info) for name, key in columns.items()})


# In JSON an array is a name; the numbers go to the mapping that is passed as pydantic's context.
Array = Annotated[NDArray[Any], PlainValidator(_get_array), PlainSerializer(_put_array)]
Table = Annotated[pd.DataFrame, PlainValidator(_get_table), PlainSerializer(_put_table)]


def without_nan(values: Array) -> Array:
    """`np.nan_to_num`, which is slow, if it is needed."""
    return values if np.isfinite(values).all() else np.nan_to_num(values)
