"""Every selector and classifier in both shapes, and the whole job as one process."""

import numpy as np
from making import maps_in_memory
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from timing import Row, case, noise, once, timed

from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import run
from voxelsieve.analysis.selectors import create

ALONE = ("anova", "fisher", "activity", "discriminability", "layered-ad", "layered-da", "three-way")


@case
def single_voxel_selectors():
    """The peer is scikit-learn's F test, which is the nearest that it has. The floor is one pass over the data."""
    for n, p, n_classes in ((44, 150_000, 2), (3000, 60_000, 8)):
        y = np.array([*"abcdefgh"[:n_classes], "rest"])[np.arange(n) % (n_classes + 1)]
        X = noise(n, p, y, smooth=n < 100)
        floor, peer = timed(X.max, 0.2)[0], timed(lambda: f_classif(X, y), 0.2)[0]
        for name in ALONE:
            ours, _ = timed(lambda: create(name).fit(X, y), 0.2)
            yield Row(f"{name}, {n:,} × {p:,}, {n_classes} classes", ours, "f_classif", peer, "2×", floor)


@case
def classifiers():
    """A whole analysis: ANOVA's best 200 voxels, and all voxels, in six folds. The peer classifies the 200 alone."""
    peers = {
        "svm": SVC(kernel="linear"),
        "svm-rbf": SVC(),
        "gnb": GaussianNB(),
        "knn": KNeighborsClassifier(),
        "lda": LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    }
    y, fold = np.tile(list("ab"), 360), np.arange(720) // 120
    X = noise(720, 20_000, y, smooth=True)
    data = maps_in_memory(X, y, run=fold)
    for name, model in peers.items():

        def peer():
            for held in range(6):
                seen = fold != held
                best = np.argsort(-f_classif(X[seen], y[seen])[0])[:200]
                for part in (X[:, best], X)[: 1 if name == "lda" else 2]:
                    make_pipeline(StandardScaler(), model).fit(part[seen], y[seen]).predict(part[~seen])

        ours, _ = timed(lambda: run(Analysis(k=(200,), classifiers=(name,)), data), 0.1)
        yield Row(f"{name} on 200 voxels and on all, 720 × 20,000, 6 folds", ours, "scikit-learn", once(peer)[0], "2×")
