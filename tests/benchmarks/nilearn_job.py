"""The whole job as a careful script would do it: four selectors at five counts, with masks and accuracies."""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from nilearn.maskers import NiftiMasker
from sklearn.feature_selection import f_classif
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

job, out = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
y, fold_of, counts, series = np.array(job["labels"]), np.array(job["folds"]), job["counts"], job["series"]
how = {"detrend": True, "standardize": "zscore_sample"} if series else {"standardize": None}
masker = NiftiMasker(job["mask"], dtype="float32", **how).fit()
on_every_core = Parallel(-1, prefer="threads")
groups = job["images"] if series else [list(part) for part in np.array_split(job["images"], cpu_count())]
X = np.concatenate(on_every_core(delayed(masker.transform)(each) for each in groups))
task = y != "rest"


def orders(seen):
    moments = {name: (part.mean(0), part.std(0, ddof=1)) for name in np.unique(y) for part in [X[seen & (y == name)]]}
    rest, rest_sd = moments.pop("rest")
    pairs = np.array(
        [(a - b) ** 2 / (sa**2 + sb**2) for (a, sa), (b, sb) in itertools.combinations(moments.values(), 2)]
    )
    scores = {
        "anova": f_classif(X[seen & task], y[seen & task])[0],
        "fisher": pairs.mean(axis=0),
        "discriminability": pairs.max(axis=0),
        "activity": np.max([(mean - rest) / (sd + rest_sd) for mean, sd in moments.values()], axis=0),
    }
    return {name: np.argsort(-score) for name, score in scores.items()}


def fold(held):
    train, test = (fold_of != held) & task, (fold_of == held) & task
    chosen = {(name, k): X[:, order[:k]] for name, order in orders(fold_of != held).items() for k in counts}
    svm = SVC(kernel="linear", class_weight="balanced", break_ties=True)
    model = svm if series else make_pipeline(StandardScaler(), svm)
    return {key: model.fit(part[train], y[train]).predict(part[test]) for key, part in chosen.items()}


folds = on_every_core(delayed(fold)(held) for held in np.unique(fold_of))
truth = y[task][np.argsort(fold_of[task], kind="stable")]
rows = [(*key, balanced_accuracy_score(truth, np.concatenate([f[key] for f in folds]))) for key in folds[0]]
out.mkdir(exist_ok=True)
pd.DataFrame(rows, columns=["selector", "k", "balanced_accuracy"]).to_csv(out / "accuracy.tsv", sep="\t")
for name, order in orders(fold_of >= 0).items():
    for k in counts:
        mask = np.isin(np.arange(X.shape[1]), order[:k]).astype(np.uint8)
        masker.inverse_transform(mask).to_filename(out / f"{name}_{k}.nii.gz")
