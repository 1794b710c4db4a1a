"""`python tests/benchmarks/judge_sieve.py [DATA]`: Sieve and its rivals, on seeds and pairs new to it."""

import itertools
import sys
import warnings
from pathlib import Path

import nibabel as nib
import numpy as np
from nilearn.decoding import FREMClassifier
from phantoms import SHAPE, SIXTEEN, bayes_rule, phantom, wrong
from scipy import ndimage

sys.path.insert(0, str(Path(__file__).parents[1]))
from making import analyse, haxby_slice, whole_brain

from voxelsieve.analysis.core.parallel import parallel_map
from voxelsieve.analysis.run import open_data
from voxelsieve.analysis.selectors import create

SEEDS, GRID = range(200, 206), np.ones(SHAPE, bool)
RIVALS = ("activity", "discriminability", "three-way", "layered-ad", "fisher")


def line(name, values):
    print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |", flush=True)


def on_model(model, seed):
    X, y, truth = model.sample(seed)
    return wrong(-create("sieve").fit(X, y).ranking_, truth), wrong(bayes_rule(model, X, y), truth)


def on_phantom(seed, **how):
    X, y, samples, truth = phantom(seed, **how)
    sieve = create("sieve", fdr=0.1).fit(X, y, samples=samples, grid=GRID)
    blurred = ndimage.gaussian_filter(X.reshape(-1, *SHAPE), (0, 0.6, 0.6, 0.6)).reshape(len(X), -1)
    others = [create(name).fit(data, y) for name, data in [("anova", X), ("anova", blurred), *((r, X) for r in RIVALS)]]
    false = (sieve.get_support() & ~truth).sum() / max(sieve.n_selected_, 1)
    return [false, *(wrong(-selector.ranking_, truth) for selector in (sieve, *others))]


def frem(**how):
    X, y, _, truth = phantom(SEEDS[0], **how)
    task = y != "rest"
    image, mask = (nib.Nifti1Image(a.astype(np.float32), np.eye(4)) for a in (X[task].T.reshape(*SHAPE, -1), GRID))
    with warnings.catch_warnings(action="ignore"):
        return wrong(np.abs(FREMClassifier(mask=mask, cv=10).fit(image, y[task]).coef_[0]), truth)


def on_real(name, data, pairs, counts):
    names = ("sieve", "anova", *RIVALS)
    found = [
        {e.key[:2]: e.score for e in analyse(data, classes=pair, selectors=names, k=counts).evaluations}
        for pair in pairs
    ]
    for k in counts:
        line(f"{name}, k = {k}", [np.mean([scores[selector, k] for scores in found]) for selector in names])


errors = np.array([np.mean(parallel_map(lambda seed: on_model(model, seed), SEEDS), axis=0) for model in SIXTEEN])
line("Pujara's model: Sieve, Bayes rule, largest gap", [*errors.mean(axis=0), (errors[:, 0] - errors[:, 1]).max()])
print("| Phantom | True FDR | Sieve | ANOVA | Smoothed ANOVA | Best of the papers | FREM |")
for how in [
    *({"radius": radius, "smoothness": smoothness} for radius in (1, 3) for smoothness in (0, 1)),
    {"radius": 2, "smoothness": 1, "autocorrelation": 0.5},
    {"radius": 2, "smoothness": 1, "effect": 2},
    {"radius": 2, "smoothness": 0.7, "active": False},
    {"radius": 0, "smoothness": 0, "active": False},
]:
    means = np.mean(parallel_map(lambda seed: on_phantom(seed, **how), SEEDS), axis=0)
    line(", ".join(f"{key} {value}" for key, value in how.items()), [*means[:4], means[4:].min(), frem(**how)])
if len(sys.argv) > 1:
    print(f"| Data | sieve | anova | {' | '.join(RIVALS)} |")
    haxby = open_data(haxby_slice(Path(sys.argv[1])))
    every = itertools.combinations([name for name in haxby.conditions if name != "rest"], 2)
    on_real("Haxby, 21 pairs", haxby, [pair for number, pair in enumerate(every) if number % 4], (10, 50))
    on_real("Whole brain", open_data(whole_brain(Path(sys.argv[1]))), [("living", "non_living")], (10, 50, 500))
