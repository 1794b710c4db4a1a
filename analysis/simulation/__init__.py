"""Simulated data with a known truth: Pujara's voxel model, its theory, and the example study."""

from .model import VoxelModel
from .planning import Goal, estimate_model, samples_needed
from .sweep import Sweep, Trials, simulate
from .theory import crossing, selection_error, wrong_share

__all__ = [
    "Goal",
    "Sweep",
    "Trials",
    "VoxelModel",
    "crossing",
    "estimate_model",
    "samples_needed",
    "selection_error",
    "simulate",
    "wrong_share",
]
