"""Score the default decoder against nilearn's on real studies, on the same folds, and print a Markdown table.

VOXELSIEVE_TEST_DATA names the folder of studies. nilearn takes hours, so its predictions are kept fold by fold in
VOXELSIEVE_LEAGUE_CACHE, and an interrupted run goes on where it stopped. Ours are made afresh each time.
"""

import argparse
import os
import sys
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))
import league_cache as cache
from league_ours import OURS, predict_folds
from league_peers import PEERS, CannotRunError, predict_fold
from league_table import print_league
from league_tasks import TASKS

from voxelsieve.analysis.core.errors import InputError


def log(*words):
    print(*words, file=sys.stderr, flush=True)


def run_peer(peer, task, real):
    """Fit the folds that the cache lacks."""
    pairs = [(study, fold) for study in task.studies(real) for fold in task.folds(study)]
    for number, (study, fold) in enumerate(pairs):
        signature, truth = cache.signature(study, fold), study.design.codes[fold.test]
        kept = cache.read(cache.NILEARN, peer, task, number)
        if kept and cache.same_fold(kept.signature, signature):
            continue
        try:
            predicted, seconds = predict_fold(peer, study, fold)
            record = cache.Record(signature, truth, predicted[None], seconds)
        except CannotRunError as error:
            record = cache.Record(signature, truth, np.empty(0), 0, str(error))
        cache.write(cache.NILEARN, peer, task, number, record)
        log(peer, task.name, f"fold {number + 1} of {len(pairs)}:", record.refusal or f"{record.seconds:.1f} s")


def our_records(contender, task, study):
    """A record for each of the study's folds."""
    folds, refusal = task.folds(study), ""
    try:
        predictions, seconds = predict_folds(contender, study, folds)
    except InputError as error:
        predictions, seconds, refusal = [np.empty(0) for _ in folds], 0, str(error)
    return [
        cache.Record(
            cache.signature(study, fold), study.design.codes[fold.test], predicted, seconds / len(folds), refusal
        )
        for fold, predicted in zip(folds, predictions, strict=True)
    ]


def run_ours(contender, task, real):
    """Fit every fold."""
    if contender == "default":  # It is timed, and the first call of a compiled function loads it.
        our_records(contender, task, task.studies(real)[0])
    records = [record for study in task.studies(real) for record in our_records(contender, task, study)]
    for number, record in enumerate(records):
        cache.write(cache.OURS, contender, task, number, record)
    log(contender, task.name)


def chosen_tasks(parser, patterns):
    """In the order of the patterns."""
    chosen = {}
    for pattern in patterns:
        matching = {task.name: task for task in TASKS if fnmatch(task.name, pattern)}
        if not matching:
            parser.error(f"no task matches {pattern}; the tasks are {' '.join(task.name for task in TASKS)}")
        chosen |= matching
    return list(chosen.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=["*"], metavar="NAME", help="such as woo-47 or 'haxby-*'")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="which to run; may be none")
    parser.add_argument("--ours", nargs="*", choices=OURS, default=list(OURS), help="which to run; may be none")
    parser.add_argument("--cached", action="store_true", help="run nothing, and print what earlier runs left")
    arguments = parser.parse_args()
    tasks = chosen_tasks(parser, arguments.tasks)
    if not arguments.cached:
        if not os.environ.get("VOXELSIEVE_TEST_DATA"):
            parser.error("set VOXELSIEVE_TEST_DATA to the folder of real studies")
        real = Path(os.environ["VOXELSIEVE_TEST_DATA"])
        with threadpool_limits(1):  # Idle threads spin, which would count as CPU time.
            for task in tasks:
                for contender in arguments.ours:
                    run_ours(contender, task, real)
            for peer in arguments.peers:
                for task in tasks:
                    run_peer(peer, task, real)
    print_league(tasks)


if __name__ == "__main__":
    main()
