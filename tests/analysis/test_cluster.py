import numpy as np
import pytest
from distributed import LocalCluster
from making import labelled_runs

from voxelsieve.analysis.core.cluster import on_cluster
from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import run
from voxelsieve.analysis.steps import journal, permuting


def numbers(results):
    found = [(e.key, e.predicted.tolist(), e.p_corrected, np.asarray(e.null).tolist()) for e in results.evaluations]
    return found, {name: p.tolist() for name, p in results.significance.voxel_p.items()}


@pytest.fixture
def analysis(tmp_path):
    protocol = {"permutations": 24, "nested": True}
    return Analysis(data=labelled_runs(tmp_path, 4, 0.5), selectors=["anova", "relief-f"], k=[5], protocol=protocol)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(analysis):
    expected = numbers(run(analysis))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        victims = [cluster.workers[0].process.process]

        def kill_one(results):
            if results.significance and victims:
                victims.pop().kill()

        with on_cluster(cluster.scheduler_address):
            remote = run(analysis, on_update=kill_one)
        assert not victims
        assert cluster.scheduler.n_tasks > 24
    assert numbers(remote) == expected


def test_an_interrupted_permutation_test_resumes(analysis, monkeypatch):
    expected, done, once = numbers(run(analysis)), [], permuting._Test.once
    monkeypatch.setattr(journal, "LEAST_SECONDS", 0)
    monkeypatch.setattr(permuting._Test, "once", lambda test, number: done.append(number) or once(test, number))

    def interrupt(results):
        if results.significance:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(analysis, on_update=interrupt)
    assert numbers(run(analysis)) == expected
    assert sorted(done) == list(range(24))
