"""How two loopback workers with many threads share a job, and whether its result is the local one.

Usage: python benchmarks/cluster.py [--rows 150000] [--threads 16]
"""

import argparse
import os
import signal
import threading
import warnings
from collections import Counter

import numpy as np
from distributed import Client, get_task_stream
from harness import machine
from millions import generated

from dualform import run_study, train
from dualform.errors import DualformWarning

STUDY_ROWS, QUERIES = 3000, 20_000
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def shares(tasks: list[dict]) -> str:
    parcels, seconds = Counter(), Counter()
    for task in tasks:
        if "Site-" not in task["key"]:
            parcels[task["worker"]] += 1
            spans = (span for span in task["startstops"] if span["action"] == "compute")
            seconds[task["worker"]] += sum(span["stop"] - span["start"] for span in spans)
    return " and ".join(f"{parcels[each]} parcels in {seconds[each]:.1f} s" for each in parcels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=150_000)
    parser.add_argument("--threads", type=int, default=16)
    asked = parser.parse_args()
    (X, y), queries = generated(asked.rows), generated(QUERIES, seed=1)[0]

    def trained(scheduler: Client | None) -> np.ndarray:
        grid = {"C": [1], "gamma": [0.05]}
        options = {"calibrate": False, "scheduler": scheduler}
        model = train(X, y, method="svm-local", grid=grid, **options)
        return model.decision_function(queries)

    def study(scheduler: Client | None) -> dict:
        rows = slice(STUDY_ROWS)
        return run_study(X[rows], y[rows], methods="svm", runs=8, scheduler=scheduler).summary

    warnings.simplefilter("ignore", DualformWarning)  # About the ends of a grid.
    print(machine())
    with Client(n_workers=2, threads_per_worker=asked.threads, **LOOPBACK) as client:
        for job in study, trained:
            local = job(None)
            with get_task_stream(client) as tasks:
                is_equal = np.array_equal(job(client), local)
            print(f"{job.__name__}: {shares(tasks.data)}. Equal to the local: {is_equal}")

        victim, process = client.run(os.getpid).popitem()

        def kill_it_at_work() -> None:
            while not client.processing().get(victim):
                pass
            os.kill(process, signal.SIGKILL)

        threading.Thread(target=kill_it_at_work, daemon=True).start()
        is_equal, is_dead = np.array_equal(trained(client), local), victim not in client.nthreads()
        print(f"train again. A worker was killed: {is_dead}. Equal to the local: {is_equal}")


if __name__ == "__main__":
    main()
