"""The work for which the project has set itself a target."""

import numpy as np
import oracles
from distributed import LocalCluster
from making import analyse, maps_in_memory
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_val_score,
    permutation_test_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from timing import Row, case, noise, once, timed

from voxelsieve.analysis import classifiers, selectors
from voxelsieve.analysis.core.cluster import on_cluster
from voxelsieve.analysis.core.parallel import CORES
from voxelsieve.analysis.evaluation.cross_validation import cross_validate, top_voxels
from voxelsieve.analysis.evaluation.protocol import Protocol
from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import make_study

MAPS, VOXELS = 134, 71_000
PAIRED_LABELS, PAIRED_SUBJECTS = np.tile(["lie", "truth"], MAPS // 2), np.arange(MAPS) // 2


def anova_svm(k=50):
    return make_pipeline(SelectKBest(k=k), StandardScaler(), SVC(kernel="linear", class_weight="balanced"))


@case
def three_way():
    for n_classes in (2, 8):
        y = np.array([*"abcdefgh"[:n_classes], "rest"])[np.arange(1610) % (n_classes + 1)]
        X = noise(1610, 37_000, y)
        ours, fitted = timed(lambda: selectors.create("three-way").fit(X, y))
        peer, expected = timed(lambda: oracles.three_way(X, y))
        assert np.abs(fitted.scores_ - expected).max() < 0.005
        yield Row(f"`three-way`, 1,610 × 37,000, {n_classes} classes", ours, "NumPy", peer, "40×")


@case
def anova_folds():
    y, subjects = PAIRED_LABELS, PAIRED_SUBJECTS
    X = noise(MAPS, VOXELS, y)
    dataset, analysis = maps_in_memory(X, y, subjects), Analysis(protocol=Protocol(split="each-subject"))
    choose, svm = top_voxels([selectors.create("anova")], [50]), [classifiers.create("svm")]
    ours, outcomes = timed(lambda: cross_validate(make_study(analysis, dataset), choose, svm))
    how = {"groups": subjects, "cv": LeaveOneGroupOut()}
    peer = min(timed(lambda: cross_val_score(anova_svm(), X, y, n_jobs=jobs, **how))[0] for jobs in (1, CORES))
    (outcome,) = outcomes.values()
    assert (np.unique(y)[outcome.predicted] == cross_val_predict(anova_svm(), X, y, **how)).mean() > 0.98
    yield Row("`anova` and SVM, 67 folds of 134 × 71,000", ours, "`cross_val_score`", peer, "10×")


@case
def permutations():
    """The peer's time is scaled up from 20 permutations."""
    y, subjects = PAIRED_LABELS, PAIRED_SUBJECTS
    X = noise(MAPS, VOXELS, y)
    dataset = maps_in_memory(X, y, subjects)
    analyse(dataset, protocol={"permutations": 2})
    ours, _ = timed(lambda: analyse(dataset, selectors=["anova"], protocol={"permutations": 1000}), 0)
    how = {"groups": subjects, "cv": GroupKFold(10), "n_jobs": CORES}
    few, more = (
        timed(lambda: permutation_test_score(anova_svm(), X, y, n_permutations=n, **how), 0)[0] for n in (2, 22)
    )
    yield Row(
        "1,000 permutations of `anova` and SVM, 10 folds of 134 × 71,000",
        ours,
        "`permutation_test_score`",
        few + (more - few) * 998 / 20,
        "50×",
        scaled=True,
    )


@case
def cluster():
    """A Dask cluster on this machine has no more cores to offer, so this shows what it costs."""
    dataset = maps_in_memory(noise(MAPS, VOXELS, PAIRED_LABELS), PAIRED_LABELS, PAIRED_SUBJECTS)
    jobs = {"1,000 permutations": {"protocol": {"permutations": 1000}}, "The ensemble": {"selectors": ["ensemble"]}}
    with LocalCluster(n_workers=1, threads_per_worker=CORES, host="127.0.0.1", dashboard_address=None) as workers:
        for work, settings in jobs.items():
            with on_cluster(workers.scheduler_address):
                analyse(dataset, protocol={"permutations": 2})
                remote, _ = once(lambda: analyse(dataset, **settings))
            local, _ = once(lambda: analyse(dataset, **settings))
            yield Row(f"{work} on Dask, 134 × 71,000", remote, "Threads", local, enough=0)
