import pytest

from autolab.scores.names import key_of
from tests.scores.reading import read


@pytest.mark.parametrize(
    "line",
    [
        "val_loss: 0.25",
        "val_loss=0.25",
        "val_loss 0.25",
        "val_loss\t0.25",
        "  val_loss   =   0.25",
        "Val Loss: 0.25",
        "VAL_LOSS : 0.25.",
        "valLoss: .25",
        "val/loss=2.5e-1",
        "val-loss:+0.25",
        "val.loss => 0.25",
        "val_loss ........ 0.25",
        "**val_loss**: 0.25",
        "**val_loss:** 0.25",
        "val_loss: **0.25**",
        "val_loss\uff1a0.25",
        "val_loss: 0,25",
        "the val loss is 0.25",
        "ended with a val loss of 0.25",
        "train loss 1.9, val loss 0.25",
        "train loss 1.9 val loss 0.25",
        "val   loss 0.25",
        "loss (val): 0.25",
        "Loss/val: 0.25",
        "[val] epoch 3 loss=0.25",
        "Final val loss: 0.25",
        "mlp val_loss=0.25",
        "and so forth " * 30 + "val_loss=0.25",
        "training finished with val loss 0.25",
        "mode=min val loss=0.25",
        "step 5 took 12 ms val loss 0.25",
        "INFO:root:val loss 0.25",
        "Evaluating...val_loss: 0.25",
        "[rank0]: 2031-01-02 09:33:52,643 INFO val_loss=0.25",
        "I0102 09:33:52.643 7 train.py:41] val_loss=0.25",
        "(Trainer pid=41) val_loss=0.25",
        "### val_loss: 0.25 ###",
        "wandb:   val_loss 0.25",
        "wandb: val/loss 0.25",
        "{'val_loss': '0.25'}",
        '{"val_loss":0.25,"best_val_loss":0.1}',
        '{"val": {"loss": 0.25}, "train": {"loss": 0.1}}',
        '{"metrics": {"val_loss": 0.25}, "best": {"val_loss": 0.1}}',
        '{"msg": "{\\"val_loss\\": 0.25}"}',
        "OrderedDict([('val_loss', 0.25), ('acc', 0.9)])",
        "Result(val_loss=0.25, acc=0.9)",
        "val_loss: tensor(0.2500, device='cuda:0')",
        "val_loss tensor([0.25])",
        "val_loss: Array(0.25, dtype=float32)",
        "val_loss tf.Tensor(0.25, shape=(), dtype=float32)",
        "val_loss=<tf.Tensor: shape=(), dtype=float32, numpy=0.25>",
        "val_loss: [0.25]",
        "val_loss: 0.25 ± 0.01",
        "val_loss: 0.25+/-0.01",
        "val_loss: 0.31 -> 0.25",
        "val_loss 0.25 (0.31)",
        "val_loss: 0.25 (best 0.2)",
        "val_loss (avg): 0.25",
        "val_loss [nats]: 0.25",
        "| val_loss | 0.25 |",
        "val_loss,0.25",
        "\x1b[1mval_loss\x1b[0m: \x1b[32m0.25\x1b[0m",
        "val_loss: 0.91\b\b25",
        "val_loss: 0.25\b\b\b\b",
        "val_loss: 0.91\x1b[2K\x1b[1Gval_loss: 0.25",
        "val_loss: 0.25\r              \rdone",
    ],
)
def test_a_value_is_read_however_it_is_printed(line):
    assert read(f"starting\n{line}\n").score == 0.25


@pytest.mark.parametrize(
    ("line", "metric", "value"),
    [
        ("reward: -12.5", "reward", -12.5),
        ("reward \u221212.5", "reward", -12.5),
        ("loss: 0.2 - reward: 3", "reward", 3),
        ("time=41.5ms", "time", 41.5),
        ("time (s): 41.5", "time", 41.5),
        ("Accuracy (%): 91.5", "accuracy", 91.5),
        ("loss (avg): 0.4", "loss (avg)", 0.4),
        ("loss: 0.3 loss (avg): 0.4", "loss", 0.3),
        ("Loss 0.3 (0.4) Acc@1 71.2 Acc@5 90.1", "acc@1", 71.2),
        ("top1=71.2 top5=90.1", "top1", 71.2),
        ("top 1 accuracy 71.2 top 5 accuracy 90.1", "top-1 accuracy", 71.2),
        ("metrics/mAP50(B): 0.61", "metrics/mAP50(B)", 0.61),
        ("[9]\tvalid_0's l2: 0.24", "valid_0's l2", 0.24),
        ("tok/sec: 1,204,551.5, n: 3", "tok/sec", 1204551.5),
        ("tokens=1_204_551", "tokens", 1204551),
        ("train_runtime = 1:02:03.5", "train_runtime", 3723.5),
        ("real\t2m3.500s", "real", 123.5),
        ("elapsed: 1h 2m", "elapsed", 3720),
        ("passed: 17/18", "passed", 17),
        ("lr: 1.e-05", "lr", 1e-5),
        ("score: 12.", "score", 12),
        ("准确率: 0.9", "准确率", 0.9),
    ],
)
def test_signs_units_and_unusual_names_are_understood(line, metric, value):
    assert read(line, metric).score == value


@pytest.mark.parametrize(
    "line",
    [
        "val loss 2.07",
        "train loss 1.9",
        "val   loss 2.07",
        "policy loss=0.3",
        "Average Loss: 0.3",
        "val_loss: 2.07",
        "val/loss: 2.07",
        "val-loss: 2.07",
        "loss_ema: 2.07",
        "loss scale: 1024",
        "loss2: 2.07",
        "logloss: 2.07",
        "loss (train): 1.9",
        "loss(best): 1.9",
        "best final loss: 1.9",
        "train final loss: 1.9",
        "change in loss: 0.01",
        "loss of 10 folds follows",
        '{"val": {"loss": 2.07}}',
        '{"val": {"acc": {"a": 1}, "loss": 2.07}}',
        "python train.py --loss 2",
        "saved epoch=3-loss=0.32.ckpt",
        "saved loss=0.32.pt",
        "loss 1.2.3",
        "loss: 2031-01-02",
        "loss: 3f2a9c",
        "loss: 0x1f",
        "loss: [0.3, 0.2]",
        "loss: 1 204 551",
        "loss:  40%|████      | 4/10",
        'print(f"loss:{loss:6.4f} loss: {loss:.4f}")',
        'print("loss: %.4f" % loss)',
        "loss info follows",
        "loss: nanogpt",
        "# goal: loss 3.28",
        "if loss == 0:",
        "loss <= 3.28",
    ],
)
def test_another_name_or_something_that_is_no_value_is_not_read(line):
    measurement = read(f"loss: 0.5\n{line}\n", "loss")
    assert (measurement.score, measurement.line) == (0.5, "loss: 0.5")


@pytest.mark.parametrize(
    "line",
    [
        "best val_loss: 0.1",
        "best val loss 0.1",
        "mean val_loss=0.1",
        "std of val_loss: 0.1",
        "new best model with val_loss=0.1",
        "best_val_loss=0.1",
    ],
)
def test_a_qualified_name_is_another_metric(line):
    assert read(f"val_loss=0.5\n{line}\n").score == 0.5


def test_a_near_fit_never_overrides_the_name_itself():
    assert read("loss (avg): 0.1\nloss: 0.5\nloss (avg): 0.2\n", "loss", pick="best").score == 0.5


def test_names_differ_by_words_and_not_by_spelling():
    assert all(
        key_of("val_loss") == key_of(other) for other in ("Val Loss", "val/loss", "val-loss", "valLoss", " VAL.LOSS")
    )
    assert not any(key_of("val_loss") == key_of(other) for other in ("loss", "best_val_loss", "val_loss2", ""))


def test_the_names_listed_leave_out_prose():
    log = (
        "Running Python 3.11.9 on 4 GPUs\nTried to allocate 3.00 GiB\nLoaded 5000 images in 3.2 s\nrank 1 finished\n"
        "2031-01-02 09:33:52 INFO epoch 1/6 train loss 0.57, val_acc=0.79\n"
    )
    assert read(log).metrics == {"train loss": 0.57, "val_acc": 0.79}
