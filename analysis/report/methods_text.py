"""A methods paragraph, written from the settings that were really used."""

from typing import Any

from ..core.parameters import parameters_of
from ..data.dataset import RUN_CONFOUND
from ..data.design import GAP_SECONDS
from ..data.splits import split_unit
from ..evaluation.stability import HALVED
from ..results.completeness import permutation_count, unfinished_text
from ..results.description import BASELINE, WHICH_VOXELS
from ..results.methods import METHODS
from ..results.results import Results
from ..results.versions import UNRECORDED

_REFERENCES = {
    "Pujara 2005": "Pujara J (2005). Understanding Feature Selection in Functional Magnetic Resonance Imaging. "
    "Master's thesis, Carnegie Mellon University.",
    "Jin et al. 2009": "Jin B, Strasburger A, Laken SJ, Kozel FA, Johnson KA, George MS, Lu X (2009). Feature "
    "selection for fMRI-based deception detection. BMC Bioinformatics 10(Suppl 9):S15.",
    "Rondina et al.": "Rondina JM, Shawe-Taylor J, Mourao-Miranda J. A new feature selection method based on "
    "stability theory: exploring parameters space to evaluate classification accuracy in neuroimaging data.",
    "Nogueira et al. 2018": "Nogueira S, Sechidis K, Brown G (2018). On the stability of feature selection "
    "algorithms. Journal of Machine Learning Research 18(174):1-54.",
    "Tzourio-Mazoyer et al. 2002": "Tzourio-Mazoyer N et al. (2002). AAL. doi:10.1006/nimg.2001.0978",
    "Rolls et al. 2020": "Rolls ET et al. (2020). AAL3. doi:10.1016/j.neuroimage.2019.116189",
    "Huang et al. 2022": "Huang CC et al. (2022). HCPEx. doi:10.1007/s00429-021-02421-6",
}
_CITED = {"Pujara 2005": "Pujara 2005", "Jin 2009": "Jin et al. 2009", "Rondina": "Rondina et al."}
_ATLASES = {"AAL": "Tzourio-Mazoyer et al. 2002", "AAL3": "Rolls et al. 2020", "HCPEx": "Huang et al. 2022"}
_SAMPLES = {
    "blocks": "The volumes of each block were averaged.",
    "trial-betas": (
        "Each trial's response was estimated within its run by least squares, with SPM's canonical response."
    ),
    "run-betas": (
        "Each condition's response was estimated for each run by least squares, with SPM's canonical response."
    ),
    "t-maps": "Samples were t-maps against {}, from a least-squares model with SPM's canonical response.",
}
_SPLITS = {
    "subject": "whole subjects were held out",
    "run": "each run was held out in turn",
    "block": "stretches of whole blocks were held out",
    "each-subject": "each subject was held out in turn",
    "subject-per-group": "one subject of each group was held out at a time",
    "one-run": "one run was held out",
    "block-per-class": "one block of each class was held out at a time",
}


def _listing(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _setting(key: str, value: Any) -> str:
    if isinstance(value, list):
        return f"{key} = {' + '.join(value)}"
    if key == "radius":
        return f"{key} = {float(value):g} mm"
    if key == "block_means" and value is True:
        return "on block means"
    return f"{key} = {value}"


def _method(results: Results, name: str) -> str:
    method, given = METHODS[name], results.analysis.parameters.get(name, {})
    values = {key: value for key, value in given.items() if key in parameters_of(method)}
    values |= results.resolved.get(name, {})
    if "members" in values:
        values["members"] = [_method(results, member) for member in values["members"]]
    details = [_setting(key, value) for key, value in values.items() if value is not False]
    if getattr(method, "study", "") in _CITED:
        details.insert(0, f"after {_CITED[method.study]}")
    return f"{method.title} ({'; '.join(details)})" if details else method.title


def _data(results: Results) -> list[str]:
    dataset, source, design = results.dataset, results.analysis.data, results.design
    cleaning, timed = source.cleaning, dataset.kind == "series" or source.samples != "volumes"
    what = "a continuous label" if results.continuous else _listing(list(design.classes))
    sentences = [
        f"{'Simulated data' if source.simulation else 'The data'} ({dataset.outline}) "
        f"gave {results.n_samples:,} samples of {what}."
    ]
    sentences += [f"Images were smoothed by {source.smoothing} mm (FWHM)."] * bool(source.smoothing)
    sentences += [f"The mask was restricted to {_listing(list(source.regions))}."] * bool(source.regions)
    sentences += ["Labels were split at their median."] * source.median_split
    if timed:
        n_confounds = sum(name.startswith(RUN_CONFOUND) for name in dataset.samples)
        steps = {
            f"the first {cleaning.drop_volumes} volumes were dropped": cleaning.drop_volumes,
            "time courses were smoothed with the kernel [.1 .2 .4 .2 .1]": cleaning.temporal_kernel,
            "a linear trend was removed": cleaning.detrend,
            f"drifts slower than {cleaning.high_pass} s were removed": cleaning.high_pass,
            f"{n_confounds or 'the'} confounds were removed": n_confounds or source.confounds,
            f"the mean of {cleaning.baseline or 'the run'} was subtracted": cleaning.baseline
            or cleaning.scaling == "none",
            "voxels were z-scored": cleaning.scaling == "z",
            "voxels were scaled to percent change": cleaning.scaling == "percent",
        }
        sentences.append(f"Within each run, {_listing([step for step, done in steps.items() if done])}.")
    if dataset.run_trs and dataset.run_trs != (dataset.tr,):  # Otherwise the outline has said it.
        sentences.append(f"The runs' TR was {_listing([f'{tr:g}' for tr in dataset.run_trs])} s.")
    if dataset.kind == "series":
        sentences.append(f"Labels were delayed by {dataset.lag:g} s." if dataset.lag else "Labels were not delayed.")
    sentences.append(f"The images were {'taken' if dataset.mni else 'not taken'} to be in MNI space.")
    return [*sentences, _SAMPLES.get(source.samples, "").format(source.t_baseline or "rest")]


def _evaluation(results: Results) -> list[str]:
    analysis, design, protocol = results.analysis, results.design, results.analysis.protocol
    split = split_unit(design) if protocol.split == "auto" else protocol.split
    selectors = [_method(results, name) for name in analysis.selectors if name != BASELINE]
    classifiers = _listing([_method(results, name) for name in analysis.classifiers])
    sentences = [
        f"Voxels were selected by {_listing(selectors)}, with k = "
        f"{_listing([str(k) for k in analysis.k])} where no other cut is given."
    ] * bool(selectors)
    sentences.append(f"Labels were predicted by {classifiers}, and compared with the use of all voxels.")
    sentences += [
        f"Blocks were averaged {'throughout' if protocol.block_means == 'throughout' else 'for the classifier'}."
    ] * (protocol.block_means != "no")
    fitted = [
        "selection",
        *["standardisation"] * (not design.series),
        *[f"the removal of {_listing(list(protocol.covariates))}"] * bool(protocol.covariates),
    ]
    sentences.append(
        f"In {len(results.held_out.fold_names)} folds, {_SPLITS[split]}; "
        f"{_listing([*fitted, 'training'])} used the training data alone."
    )
    sentences += results.precautions
    if design.series and split in ("block", "block-per-class"):
        sentences.append(
            f"At least {GAP_SECONDS:g} s on each side were left out of "
            "training, and cleaning was refitted in each fold."
        )
    sentences.append(f"{results.metric.title} was computed from the pooled held-out predictions.")
    if results.picks is not None:
        tuned = f" and {_listing(list(protocol.tune))}" * bool(protocol.tune)
        sentences.append(
            f"For the nested figure, each fold chose among these{tuned} by cross-validating its own training data."
        )
    if results.significance and results.n_permutations:
        sentences.append(
            f"p-values come from {permutation_count(results)} permutations of {results.significance.shuffled}, "
            "each repeating the whole analysis; "
            "corrected values use the highest score of each permutation over the results compared, or over the voxels."
        )
        sentences.append(results.significance.meaning)
    return [*sentences, _stability(results)]


def _questions(results: Results) -> list[str]:
    sentences = list(results.precautions)
    if WHICH_VOXELS in results.analysis.questions:
        sentences = _evaluation(results)
    return sentences + [answer.method for answer in results.answers.values()]


def _stability(results: Results) -> str:
    measured = [found for found in results.frequencies().values() if found.index is not None]
    if not measured:
        return ""
    if measured[0].between == "folds":
        return "Stability is the index of Nogueira et al. 2018 between overlapping folds, which is high on noise too."
    halves = HALVED[split_unit(results.design)]
    counts = " or ".join(map(str, sorted({found.n_halvings for found in measured})))
    return (
        f"Stability is the index of Nogueira et al. 2018 between selections from disjoint halves of {halves} "
        f"(halvings averaged: {counts})."
    )


def _t_map(results: Results) -> str:
    t_map = results.t_map
    if t_map is None or results.analysis.reporting.t_map:
        return ""
    model = t_map.model or "a t-test on the means of the cleaned samples"
    return f"The {t_map.kind} ({t_map.name}) came from {model}; it was cut at {t_map.cut}, uncorrected."


def methods_text(results: Results) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    atlas = results.dataset.regions.atlas if results.dataset.regions else None
    named = f"Regions were named by {atlas}{f' ({_ATLASES[atlas]})' if atlas in _ATLASES else ''}." if atlas else ""
    closing = (
        "Maps were made from all the data, and are descriptive. The analysis ran in Voxelsieve "
        f"{results.version or UNRECORDED} with seed {results.analysis.protocol.seed}."
    )
    text = " ".join(
        filter(None, [*_data(results), *_questions(results), _t_map(results), named, closing, unfinished_text(results)])
    )
    return text, [reference for key, reference in _REFERENCES.items() if key in text]
