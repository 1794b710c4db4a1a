"""Every selector and classifier in both shapes, and the whole job as one process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from making import maps_in_memory
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from studies import runs_on_disk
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


def _process(*words):
    """Seconds and peak megabytes. Needs Linux."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1000


@case
def whole_job():
    """Run this case alone: a child's peak memory starts from its parent's."""
    source, counts = runs_on_disk(8, 168, (64, 76, 60), 70_000), [10, 50, 100, 200, 500]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        data = ["--images", *source.images, "--labels", source.labels, "--mask", source.mask]
        work = ["--selector", "anova", "fisher", "discriminability", "activity", "-k", *counts]
        ours, our_peak = min(_process("-m", "voxelsieve.app", "run", *data, *work, "--out", out / n) for n in "ab")
        peer, peak = _process(Path(__file__).with_name("nilearn_job.py"), source.labels.parent, out / "peer", *counts)
        a, b = (
            pd.read_csv(out / name, sep="\t").query("selector == 'anova'")
            for name in ("a/tables/accuracy.tsv", "peer/accuracy.tsv")
        )
    assert np.allclose(a["balanced_accuracy"], b["balanced_accuracy"], atol=0.02)
    yield Row(
        f"Whole job, 1,344 × 70,000; peak {our_peak:,.0f} MB", ours, f"nilearn script; {peak:,.0f} MB", peer, "10×"
    )
