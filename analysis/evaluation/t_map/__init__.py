"""The conventional GLM contrast, to lay beside a selection. Start at `contrast.py`, which chooses the model."""

from .contrast import TMap, computed_t_map, loaded_t_map
from .second_level import NotEstimable

__all__ = ["NotEstimable", "TMap", "computed_t_map", "loaded_t_map"]
