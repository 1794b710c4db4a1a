"""nilearn's decoders, on the values and the mask that our own classifiers get.

Every setting is nilearn's default, except for the inner folds: those of `Decoder` and `SpaceNetClassifier` keep
subjects, runs or blocks whole, and are fewer where the training data is too small for the default number.
By default nilearn standardises the test samples by their own mean and SD, which Voxelsieve never does.
"""

import math
import time
import warnings

import nibabel as nib
import numpy as np
from nilearn.decoding import Decoder, FREMClassifier, SpaceNetClassifier
from sklearn.model_selection import StratifiedGroupKFold, StratifiedShuffleSplit


class CannotRunError(Exception):
    """The training data is too small for the peer."""


def _inner_folds(design, default):
    """Folds of the largest unit that every class has two of. Single volumes are the last resort."""
    rows = design.class_rows
    y = design.codes[rows]
    for groups in (design.subject[rows], design.run[rows], design.block[rows], rows):
        n_groups = min(len(np.unique(groups[y == code])) for code in range(design.n_classes))
        if n_groups >= 2:
            break
    return list(StratifiedGroupKFold(min(default, n_groups)).split(rows, y, groups))


def _decoder(mask_img, design):
    return Decoder(mask=mask_img, cv=_inner_folds(design, Decoder().cv))


def _frem(mask_img, design):
    """Its random splits are the method, so they stay. Their test part must have room for every class."""
    test_size = max(math.ceil(0.1 * len(design.class_rows)), design.n_classes)
    splits = StratifiedShuffleSplit(FREMClassifier().cv, test_size=test_size, random_state=0)
    return FREMClassifier(mask=mask_img, cv=splits)


def _space_net(mask_img, design):
    return SpaceNetClassifier(mask=mask_img, cv=_inner_folds(design, SpaceNetClassifier().cv))


PEERS = {"Decoder": _decoder, "FREM": _frem, "SpaceNet": _space_net}


def _image(grid, values):
    return nib.Nifti1Image(np.stack([grid.volume(row) for row in values], axis=-1), grid.affine)


def predict_fold(peer, study, fold):
    """The predicted class of each test sample, and the CPU seconds of fitting and predicting."""
    training, grid = study.fold_data(fold).training, study.dataset.grid
    if np.bincount(training.y).min() < 2:
        raise CannotRunError("its inner folds need two training samples of each class")
    mask_img = nib.Nifti1Image(grid.volume(np.ones(grid.n_voxels, np.uint8)), grid.affine)
    train_img, test_img = _image(grid, training.matrix()), _image(grid, training.values[fold.test])
    classes = np.array(study.design.classes)
    estimator = PEERS[peer](mask_img, training.design)

    np.random.seed(0)  # Some of the solvers draw from the global generator.
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        predicted = estimator.fit(train_img, classes[training.y]).predict(test_img)
    seconds = time.process_time() - start
    return np.array([study.design.classes.index(name) for name in predicted]), seconds
