"""Real training tasks, on data that comes with scikit-learn. Each has one fixed validation set.

Main's values are the demo's own, scikit-learn's defaults and, for the language model, customary ones.
"""

import contextlib
import importlib
import io
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn import datasets
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import autolab
from autolab.climbs.tuning.program import Program, read_values
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.values import Value
from autolab.research.tuner.search import Values
from benchmarks.tuner.language_model import language_model_loss
from benchmarks.tuner.task import Task

EXAMPLE = Path(autolab.__file__).parent / "cli" / "example"


@contextlib.contextmanager
def digits() -> Iterator[Task]:
    """The example's own training code, called in this process to save starting Python for every run."""
    ranges = [Range.parse(spec) for spec in json.loads((EXAMPLE / "climb.json").read_text())["tune"]]
    start = read_values(Program(["config.py"], lambda path: (EXAMPLE / path).read_bytes(), ""), ranges)
    with tempfile.TemporaryDirectory() as folder, patch.object(sys, "path", [folder, *sys.path]):
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        subprocess.run([sys.executable, "prepare.py"], cwd=folder, check=True, capture_output=True)
        train = importlib.import_module("train")

        def run(values: Values, seed: int) -> float | None:
            with (
                patch.multiple(train.config, **{r.name: values[r.key] for r in ranges}),
                patch.dict("os.environ", AUTOLAB_SEED=str(seed)),
                contextlib.redirect_stdout(io.StringIO()) as log,
                np.errstate(all="ignore"),
            ):
                train.main()
            loss = float(re.findall(r"val_loss=(\S+)", log.getvalue())[-1])
            return loss if math.isfinite(loss) else None

        yield Task(ranges, start, run)


def task_of(loss: Callable[..., float], **settings: tuple[Value, str]) -> Task:
    """Each setting is an argument of `loss`, with main's value and the values to try."""
    ranges = [Range.parse(f"train.py:{name}={spec}") for name, (_, spec) in settings.items()]

    def run(values: Values, seed: int) -> float | None:
        with warnings.catch_warnings(action="ignore"):
            found = float(loss(seed, **{range_.name: values[range_.key] for range_ in ranges}))
        return found if math.isfinite(found) else None

    return Task(ranges, {range_.key: settings[range_.name][0] for range_ in ranges}, run)


@cache
def halves(load: Callable[..., Any]) -> list[np.ndarray]:
    """Standardized inputs for training and for validation, and then the targets for each."""
    train, validation, *targets = train_test_split(*load(return_X_y=True), test_size=0.5, random_state=0)
    scaler = StandardScaler().fit(train)
    return [scaler.transform(train), scaler.transform(validation), *targets]


def cross_entropy(probabilities: np.ndarray, labels: np.ndarray) -> float:
    return -np.log(probabilities[np.arange(len(labels)), labels] + 1e-12).mean()


def boosting_loss(seed: int, **settings: Any) -> float:
    x, x_validation, y, y_validation = halves(datasets.load_diabetes)
    model = GradientBoostingRegressor(n_estimators=30, random_state=seed, **settings).fit(x, y)
    return np.mean((model.predict(x_validation) - y_validation) ** 2) / y_validation.var()


def network_loss(seed: int, **settings: Any) -> float:
    x, x_validation, y, y_validation = halves(datasets.load_breast_cancer)
    model = MLPClassifier(max_iter=10, random_state=seed, **settings).fit(x, y)
    return cross_entropy(model.predict_proba(x_validation), y_validation)


def kernel_loss(
    seed: int, inverse_penalty: float, class_weight: str | None, fit_intercept: bool, **kernel: Any
) -> float:
    x, x_validation, y, y_validation = halves(datasets.load_wine)
    features = Nystroem(random_state=seed, **kernel).fit(x)
    model = LogisticRegression(C=inverse_penalty, class_weight=class_weight, fit_intercept=fit_intercept)
    model.fit(features.transform(x), y)
    return cross_entropy(model.predict_proba(features.transform(x_validation)), y_validation)


TASKS = {
    "boosting": task_of(
        boosting_loss,
        learning_rate=(0.1, "0.01..1:log"),
        max_depth=(3, "1..8"),
        min_samples_leaf=(1, "1..50:log"),
        subsample=(1.0, "0.2..1"),
        max_features=(None, "null,sqrt"),
    ),
    "network": task_of(
        network_loss,
        solver=("adam", "adam,sgd"),
        activation=("relu", "relu,tanh,logistic"),
        nesterovs_momentum=(True, "true,false"),
        learning_rate_init=(0.001, "1e-4..1:log"),
        alpha=(1e-4, "1e-6..10:log"),
        batch_size=(200, "16..256:log"),
        hidden_layer_sizes=(100, "8..128:log"),
    ),
    "kernel": task_of(
        kernel_loss,
        kernel=("rbf", "rbf,laplacian,poly"),
        gamma=(0.077, "1e-3..10:log"),
        n_components=(89, "5..89:log"),
        inverse_penalty=(1.0, "0.01..1e4:log"),
        class_weight=(None, "null,balanced"),
        fit_intercept=(True, "true,false"),
    ),
    "language": task_of(
        language_model_loss,
        optimizer=("adam", "adam,sgd"),
        activation=("tanh", "tanh,relu"),
        decay=(False, "true,false"),
        rate=(0.003, "1e-4..1:log"),
        momentum=(0.9, "0..0.99"),
        init_scale=(1.0, "0.03..3:log"),
        context=(3, "1..6"),
        hidden=(32, "16..96:log"),
    ),
}
