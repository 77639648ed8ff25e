"""What a column is for, going by its header."""

import re
from enum import Enum, auto
from functools import lru_cache

from autolab.common.direction import Direction
from autolab.scores.names import SPLITS, key_of


class Role(Enum):
    STATUS = auto()
    DESCRIPTION = auto()
    LABEL = auto()
    CLUTTER = auto()
    MEASURE = auto()
    SETTING = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SETTING_GROUP = r"(?:params?|config|hparams?|hyperparameters|values)"
_MEASURE_GROUP = r"(?:metrics?|summary|user_attrs)"
_GROUP = re.compile(rf"^(?:{_SETTING_GROUP}|{_MEASURE_GROUP}|tags_mlflow|tags)_")
STATUSES = ("status", "state", "verdict", "decision", "outcome")
UNNAMED = "first_column"
LABELS = ("run_name", "name", "experiment", "commit", "trial", "number", "run", "trial_id", "id", "run_id", UNNAMED)
"""In order of preference."""
SCORES = ("value", "score", "metric", "objective", "values_0", "result")
"""The headers of a score that does not say what it measures."""
NNI_SCORE = "default"
_DESCRIPTIONS = _words("description desc idea notes note note_content comment comments change changes hypothesis")
_CLUTTER = re.compile(
    r"|unnamed_\d+|index|type|kind|origin|author|user|user_id|hostname|sweep|segment|confidence|base|experiment_id"
    r"|(?:system_attrs|tags_mlflow|wandb|source|datetime|asi)(?:_.*)?|.*_(?:uri|url|at)"
    r"|created|updated|date|timestamp|(?:start|end)_time"
)
_LOWER = _words("loss error err ppl perplexity bpb bpc nll mse rmse mae mape wer cer fid regret")
_HIGHER = _words("acc accuracy f1 auc auroc bleu rouge recall reward r2 iou miou dice psnr ssim top1 top5 ndcg")
_RESOURCE_WORDS = _words("ms sec secs seconds minutes latency duration runtime time memory mem vram gb mb cost")
_SPREAD_WORDS = _words("std stdev stddev sd stderr sem se var variance ci")
_SPEED_WORDS = _words("throughput speedup fps qps mfu")


@lru_cache(maxsize=4096)
def name_of(header: str) -> str:
    """One spelling for `metrics.val_loss`, `Val Loss` and `val/loss`."""
    key = key_of(header)
    return key if key in SCORES else _GROUP.sub("", key).replace("runname", "run_name")


@lru_cache(maxsize=4096)
def shown(header: str) -> str:
    return re.sub(rf"(?i)^(?:{_SETTING_GROUP}|{_MEASURE_GROUP}|tags)[._/:] ?(?=\D)", "", header)


def is_declared_setting(header: str) -> bool:
    return bool(re.match(f"{_SETTING_GROUP}_", key := key_of(header))) and key not in SCORES


def is_unnamed_score(header: str) -> bool:
    return key_of(header) in SCORES or name_of(header) == NNI_SCORE


def is_quality(header: str) -> bool:
    return not (_LOWER | _HIGHER).isdisjoint(name_of(header).split("_"))


def is_share(header: str) -> bool:
    """Whether the metric lies between 0 and 1, or between 0 and 100%."""
    return not (_HIGHER - {"reward", "psnr"}).isdisjoint(name_of(header).split("_"))


@lru_cache(maxsize=4096)
def role_of(header: str) -> Role:
    key, name = key_of(header), name_of(header)
    if is_declared_setting(header):
        return Role.SETTING
    if name in STATUSES:
        return Role.STATUS
    if name in _DESCRIPTIONS:
        return Role.DESCRIPTION
    if name in LABELS:
        return Role.LABEL
    if _CLUTTER.fullmatch(key):
        return Role.CLUTTER
    is_measure = re.match(f"{_MEASURE_GROUP}_", key) or key in SCORES or direction_of(header)
    return Role.MEASURE if is_measure else Role.SETTING


def label_rank(header: str) -> int:
    return LABELS.index(name_of(header))


def direction_of(header: str) -> Direction | None:
    """Which way a metric of this name improves, where the name leaves no doubt."""
    words = set(name_of(header).split("_"))
    if not words.isdisjoint({"neg", "negative", "per", "weight", "scale", "decay", "coef", "limit", "fn"}):
        return None
    lower, higher = bool(words & (_LOWER | _RESOURCE_WORDS)), bool(words & (_HIGHER | _SPEED_WORDS))
    return None if lower == higher else Direction.MINIMIZE if lower else Direction.MAXIMIZE


def likeliest_metrics(headers: list[str]) -> list[str]:
    """A held-out measure of quality comes before one on the training set, and that before time or memory.

    A spread, such as `loss_std`, is never guessed to be the score.
    """

    def priority(header: str) -> tuple[bool, bool, bool]:
        words = set(name_of(header).split("_"))
        is_held_out = bool(words & SPLITS - {"train", "training"})
        return is_unnamed_score(header), is_quality(header), is_held_out

    measures = [header for header in headers if role_of(header) is Role.MEASURE]
    measures = [header for header in measures if _SPREAD_WORDS.isdisjoint(name_of(header).split("_"))]
    return [header for header in measures if priority(header) == max(map(priority, measures))]
