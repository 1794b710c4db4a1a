"""The whole job as a careful script would do it: four selectors at five counts, with masks and accuracies."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from nilearn.maskers import NiftiMasker
from sklearn.feature_selection import f_classif
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

folder, out = map(Path, sys.argv[1:3])
counts, images = [int(k) for k in sys.argv[3:]], sorted(folder.glob("run*"))
table = pd.read_csv(folder / "labels.tsv", sep="\t")
y, run = table["label"].to_numpy(str), table["run"].to_numpy()
masker = NiftiMasker(folder / "mask.nii.gz", detrend=True, standardize="zscore_sample", dtype="float32").fit()
on_every_core = Parallel(-1, prefer="threads")
X = np.concatenate(on_every_core(delayed(masker.transform)(image) for image in images))


def orders(seen):
    (a, sa), (b, sb), (r, sr) = (
        (part.mean(0), part.std(0, ddof=1)) for part in (X[seen & (y == c)] for c in ("a", "b", "rest"))
    )
    scores = {
        "anova": f_classif(X[seen & (y != "rest")], y[seen & (y != "rest")])[0],
        "fisher": (a - b) ** 2 / (sa**2 + sb**2),
        "discriminability": np.abs(a - b) / np.hypot(sa, sb),
        "activity": np.maximum((a - r) / (sa + sr), (b - r) / (sb + sr)),
    }
    return {name: np.argsort(-score) for name, score in scores.items()}


def fold(held):
    train, test = (run != held) & (y != "rest"), (run == held) & (y != "rest")
    chosen = {(name, k): X[:, order[:k]] for name, order in orders(run != held).items() for k in counts}
    model = SVC(kernel="linear", class_weight="balanced")
    return {key: model.fit(part[train], y[train]).predict(part[test]) for key, part in chosen.items()}


folds = on_every_core(delayed(fold)(held) for held in np.unique(run))
rows = [(*key, balanced_accuracy_score(y[y != "rest"], np.concatenate([f[key] for f in folds]))) for key in folds[0]]
out.mkdir()
pd.DataFrame(rows, columns=["selector", "k", "balanced_accuracy"]).to_csv(out / "accuracy.tsv", sep="\t")
for name, order in orders(run >= 0).items():
    for k in counts:
        masker.inverse_transform(np.isin(np.arange(X.shape[1]), order[:k]).astype(np.uint8)).to_filename(
            out / f"{name}_{k}.nii.gz"
        )
