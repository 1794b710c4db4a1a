"""What a linear classifier has learnt."""

from dataclasses import dataclass, replace

import numpy as np

from ..classifiers.base import Classifier, Features
from ..core.arrays import Array


@dataclass(frozen=True, eq=False)
class Weights:
    """Classes x voxels; for two classes one row, which is positive for the first. For maps, per SD of the voxel."""

    voxels: Array
    weights: Array
    pattern: Array  # Haufe's: each voxel's covariance with the classifier's output, which is what can be interpreted

    @classmethod
    def of(cls, classifier: Classifier, features: Features) -> "Weights":
        """A linear classifier's outputs on its own training samples determine its weights, which lie in their span."""
        features = replace(features, test=features.train, known_gram=None)
        outputs = classifier.predict(features).scores[:, : 1 if features.n_classes == 2 else None]
        outputs, samples = outputs - outputs.mean(axis=0), features.matrix[: features.n_train].astype(float)
        wide = samples.shape[1] > len(samples)
        gram = samples @ samples.T if wide else samples.T @ samples
        gram += 1e-9 * (gram.diagonal().mean() or 1) * np.eye(len(gram))
        weights = samples.T @ np.linalg.solve(gram, outputs) if wide else np.linalg.solve(gram, samples.T @ outputs)
        voxels = np.arange(features.n_features) if features.voxels is None else features.voxels
        return cls(voxels, weights.T.astype(np.float32), (outputs.T @ samples / (len(samples) - 1)).astype(np.float32))
