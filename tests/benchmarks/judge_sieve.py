"""`python tests/benchmarks/judge_sieve.py [DATA]`: Sieve and its rivals, on seeds and pairs new to it."""

import itertools
import sys
import warnings
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
from nilearn.decoding import FREMClassifier
from phantoms import SHAPE, SIXTEEN, bayes_rule, phantom, wrong
from replication import across_runs, across_subjects, of_classes, planted_in_real_noise, smoothed_map
from scipy import ndimage

sys.path.insert(0, str(Path(__file__).parents[1]))
from making import analyse, haxby_slice, whole_brain

from voxelsieve.analysis.core.parallel import parallel_map
from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import make_study, open_data
from voxelsieve.analysis.selectors import create, named

SEEDS, GRID = range(300, 306), np.ones(SHAPE, bool)
RIVALS = ("activity", "discriminability", "three-way", "layered-ad", "fisher")
PHANTOMS = [
    *({"radius": radius, "smoothness": smoothness} for radius in (1, 3) for smoothness in (0, 1)),
    {"radius": 2, "smoothness": 1, "autocorrelation": 0.5},
    {"radius": 2, "smoothness": 1, "effect": 2},
    {"radius": 2, "smoothness": 0.7, "active": False},
    {"radius": 0, "smoothness": 0, "active": False},
]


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


def pujaras_model():
    errors = np.array([np.mean(parallel_map(partial(on_model, model), SEEDS), axis=0) for model in SIXTEEN])
    line("Pujara's model: Sieve, Bayes rule, largest gap", [*errors.mean(axis=0), (errors[:, 0] - errors[:, 1]).max()])


def phantoms():
    print("| Phantom | True FDR | Sieve | ANOVA | Smoothed ANOVA | Best of the papers | FREM |")
    for how in PHANTOMS:
        means = np.mean(parallel_map(partial(on_phantom, **how), SEEDS), axis=0)
        line(", ".join(f"{key} {value}" for key, value in how.items()), [*means[:4], means[4:].min(), frem(**how)])


def training_of(source):
    return make_study(Analysis(), open_data(source)).training


def new_pairs(classes):
    """Every fourth pair was used in development."""
    return [pair for number, pair in enumerate(itertools.combinations(classes, 2)) if number % 4]


def replicating(split):
    training, k = split.training, split.k
    selectors = [named("sieve"), named("anova"), named("layered-ad", against_zero=not training.has_rest)]
    orders = [selector.rank(training, k).order for selector in selectors]
    orders += [np.argsort(-smoothed_map(training, sigma)) for sigma in (1, 2)]
    return [*map(split.share, orders), split.replicates.mean()]


def replication(woo, haxby, objects):
    rng = np.random.default_rng(200)
    pairs = [of_classes(haxby, pair) for pair in new_pairs(haxby.design.classes)]
    splits = {
        "Woo, 500 voxels from 15 subjects": [across_subjects(woo, seed) for seed in range(200, 236)],
        "Haxby, 21 pairs, 30 from 4 runs": [across_runs(pair, rng.permutation(12)[:4], 30) for pair in 2 * pairs],
        "Haxby, 8 classes, 100 from 3 runs": [across_runs(haxby, rng.permutation(12)[:3], 100) for _ in range(12)],
    }
    for classes in (("living", "non_living"), ("gaussian", "non_living"), objects.design.classes):
        name = f"Objects, {' / '.join(classes)}, 200 from 1 run"
        splits[name] = [across_runs(of_classes(objects, classes), [run], 200) for run in (0, 1)]
    print("| Data | Sieve | anova | layered-ad | Smoothed, SD 1 | Smoothed, SD 2 | Any voxel |")
    for name, draws in splits.items():
        line(name, np.mean([replicating(split) for split in draws], axis=0))


def false_and_found(training, seed, radius, effect):
    planted, truth = planted_in_real_noise(training, seed, radius, effect)
    sieve = named("sieve", fdr=0.1)
    voxels = sieve.selected(sieve.rank(planted, planted.n_voxels))
    return np.sum(~truth[voxels]) / max(len(voxels), 1), truth[voxels].sum() / max(truth.sum(), 1)


def false_discoveries(woo, haxby, objects):
    noises = {
        "Woo, 20 subjects": (across_subjects(woo, 100, n_subjects=20).training, 4, 12),
        "Haxby": (of_classes(haxby, ("chair", "face")), 2, 60),
        "Objects": (of_classes(objects, ("gaussian", "non_living")), 2, 12),
    }
    print("| Noise | FDR, no effect | FDR, effect 3 | Found | FDR, effect 5 | Found |")
    for name, (training, radius, n_seeds) in noises.items():
        null, weak, strong = (
            np.mean([false_and_found(training, 100 + seed, radius, effect) for seed in range(n_seeds)], axis=0)
            for effect in (0, 3, 5)
        )
        line(name, [null[0], *weak, *strong])


def accuracy(real):
    print(f"| Data | sieve | anova | {' | '.join(RIVALS)} |")
    haxby = open_data(haxby_slice(real))
    on_real("Haxby, 21 pairs", haxby, new_pairs([name for name in haxby.conditions if name != "rest"]), (10, 50))
    on_real("Whole brain", open_data(whole_brain(real)), [("living", "non_living")], (10, 50, 500))


if __name__ == "__main__":
    pujaras_model()
    phantoms()
    if len(sys.argv) > 1:
        real = Path(sys.argv[1])
        sources = Source(labels=real / "woo2014-pain" / "labels.tsv"), haxby_slice(real), whole_brain(real)
        studies = [training_of(source) for source in sources]
        replication(*studies)
        false_discoveries(*studies)
        accuracy(real)
