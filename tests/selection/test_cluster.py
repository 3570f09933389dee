"""A real scheduler and real worker processes, on loopback."""

import pickle
import socket
import subprocess
import sys
import threading
import time
from importlib.metadata import version

import numpy as np
import pytest
from distributed import Client, get_task_stream
from reference.plans import plan_for

from dualform import run_study, train
from dualform.selection import cluster as clusters
from dualform.selection.cluster import _Site

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
METHODS = "perceptron-poly,svm,knn,ridge"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    """Each process has a folder of its own, and no worker is restarted."""
    port, processes = free_port(), []
    address = f"tcp://127.0.0.1:{port}"

    def start(*arguments):
        (folder := tmp_path / f"machine-{len(processes)}").mkdir()
        web = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", *web]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", str(port))
        for _ in range(2):
            start("worker", address, "--no-nanny", "--nthreads", "16")
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_even_if_a_worker_dies(digits, cluster, tmp_path):
    client, address, workers = cluster
    options = {"methods": METHODS, "runs": 2, "scale": "standard"}
    with get_task_stream(client) as tasks:
        remote = run_study(*digits, **options, scheduler=client)
    assert remote.summary == run_study(*digits, **options).summary
    assert len({task["worker"] for task in tasks.data if task["key"].startswith("work")}) == 2

    out, saved_at_the_kill = tmp_path / "out", []

    def kill_a_worker():
        while not (saved := list(out.glob("units/*/*.npz"))):
            time.sleep(0.002)
        workers[0].kill()
        saved_at_the_kill.append(len(saved))

    threading.Thread(target=kill_a_worker, daemon=True).start()
    options = {"methods": METHODS, "runs": 8}
    remote = run_study(*digits, **options, scheduler=address, out=out)
    assert saved_at_the_kill[0] < 100
    assert len(client.nthreads()) == 1
    assert remote.summary == run_study(*digits, **options).summary


def test_cells_travel_alone_and_give_the_local_model_even_if_a_worker_dies(cluster, monkeypatch):
    client, _, workers = cluster
    X = np.random.default_rng(0).uniform(0, 4, size=(6000, 2))
    y, sent = X.astype(int).sum(axis=1) % 3, []

    def figures(method="svm-local", scheduler=None):
        axes = (
            {"gamma": [4], "C": [1, 10]} if method == "svm" else {"gamma": [4], "cell_size": [200]}
        )
        model = train(X, y, method=method, grid=axes, folds=2, scheduler=scheduler)
        return model.training, model.decision_function(X).tolist(), model.predict_proba(X).tolist()

    def submit(self, *task, original=clusters.Cluster._submit, **place):
        sent.append(task)
        if len(sent) == fatal:
            workers[0].kill()
        return original(self, *task, **place)

    monkeypatch.setattr(clusters.Cluster, "_submit", submit)
    local, fatal = figures(), None
    with get_task_stream(client) as tasks:
        assert figures(scheduler=client) == local
    assert len({task["worker"] for task in tasks.data}) == 2
    assert {task[0] for task in sent} == {clusters._fit_cells}
    assert max(len(cell.y) for task in sent for _, cell in task[-1].items if cell) <= 200

    fatal = len(sent) + 4
    assert figures(scheduler=client) == local
    assert len(client.nthreads()) == 1
    assert figures("svm", client)[0] == figures("svm")[0]


def test_another_version_is_named(digits, tmp_path, monkeypatch):
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=1, processes=False, set_as_default=False, **local) as client:
        monkeypatch.setattr(clusters, "_release", lambda: "99.0")
        with pytest.raises(ValueError, match=f"has Dualform {version('dualform')}, .* has 99.0"):
            run_study(*digits, methods="knn", runs=1, scheduler=client, out=tmp_path / "out")
        found = client.get_versions()
        found["scheduler"]["packages"]["distributed"] = "2099.1.0"
        monkeypatch.setattr(client, "get_versions", lambda **_: found)
        with pytest.raises(ValueError, match=f"scheduler has Dask 2099.1.0.*{version('dask')}"):
            run_study(*digits, methods="knn", runs=1, scheduler=client, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_no_matrix_travels_with_the_table(digits):
    design = plan_for(*digits, methods="knn").design
    site = _Site(design, None)
    before = len(pickle.dumps(site))
    site._runner = bytes(10**6)
    assert len(pickle.dumps(site)) == before
    assert pickle.loads(pickle.dumps(site))._runner is None


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler_is_a_clear_error(run_dualform, tmp_path, listens):
    with socket.socket() as silent:  # Bound, so that nothing else can answer there.
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        result = run_dualform("study", "--scheduler", address, timeout=120)
    assert result.returncode == 1
    assert f"No Dask scheduler answers at {address}" in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())
