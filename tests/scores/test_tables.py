import pytest

from tests.scores.reading import read

FASTAI = """\
epoch     train_loss  valid_loss  accuracy  time
0         0.912345    0.701234    0.810000  00:05
Better model found at epoch 0 with valid_loss value: 0.7012.
Saving the model right now
1         0.612345    0.501234    0.860000  01:05
"""
ULTRALYTICS = """\
      Epoch    GPU_mem   box_loss   cls_loss  Instances       Size
       2/10      2.51G      1.204      1.511         40        640:  50%|█████     | 4/8 [00:01<00:01,  3.1it/s]\r\
       2/10      2.51G      1.187      1.498         37        640: 100%|██████████| 8/8 [00:02<00:00,  3.2it/s]
                 Class     Images  Instances      Box(P          R      mAP50  mAP50-95): 100%|██████████| 4/4
                   all        128        929      0.641      0.537      0.605      0.446
                person        128        254      0.797      0.677      0.764      0.538
         traffic light        128         14      0.701      0.201      0.301      0.141
"""
PANDAS = "   epoch  val_loss   acc\n0      1      0.52  0.80\n1      2      0.41  0.85\n"
MARKDOWN = "| Epoch | Val Loss | Note |\n|---|---:|---|\n| 1 | 0.52 | |\n| 2 | **0.41** | saved |\n"
SPLITS = "split    loss    acc\ntrain    0.11    0.99\nval      0.41    0.85\ntest     0.45    0.84\n"
REPORT = """\
              precision    recall  f1-score   support

           0       0.91      0.88      0.89        50
           1       0.78      0.82      0.80        50

    accuracy                           0.85       100
   macro avg       0.84      0.85      0.83       100
weighted avg       0.86      0.85      0.87       100
"""


@pytest.mark.parametrize(
    ("log", "metric", "value"),
    [
        (FASTAI, "valid_loss", 0.501234),
        (FASTAI, "time", 65),
        (ULTRALYTICS, "box_loss", 1.187),
        (ULTRALYTICS, "mAP50", 0.605),
        (ULTRALYTICS, "mAP50-95", 0.446),
        (PANDAS, "val_loss", 0.41),
        (MARKDOWN, "val_loss", 0.41),
        (MARKDOWN, "loss", None),
        (SPLITS, "val_loss", 0.41),
        (SPLITS, "loss", None),
        (REPORT, "accuracy", 0.85),
        (REPORT, "macro avg f1-score", 0.83),
        (REPORT, "f1-score", None),
        ("epoch,val_loss,acc\n1,0.52,0.8\n2,0.41,0.85\n", "val_loss", 0.41),
        ("epoch, Val Loss, acc\n1, 0.52, 0.8\n2, 0.41, 0.85\n", "val_loss", 0.41),
        ('"epoch","val_loss"\n"1","0.41"\n', "val_loss", 0.41),
        ("step loss\n1,000 0.52\n2,000 0.41\n", "loss", 0.41),
        ("epoch;val_loss;acc\n1;0,52;0,8\n2;0,41;0,85\n", "val_loss", 0.41),
        ("epoch\tval loss\n1\t0.52\n2\t0.41\n", "val_loss", 0.41),
        ("epoch loss acc\n1 0.52 0.8\n2 0.41 0.85\n", "loss", 0.41),
        ("Step  Training Loss  Validation Loss\n10  No log  0.52\n20  0.61  0.41\n", "validation loss", 0.41),
        ("| model | acc | f1 |\n| mlp | 0.93 ± 0.01 | 0.9 |\n", "acc", 0.93),
        ("| model | acc | f1 |\n| mlp | 0.93 | 0.9 |\n| baseline | 0.5 | 0.4 |\n", "acc", None),
        ("| model | acc |\n| mlp | 0.93 |\n| baseline | 0.5 |\n| mlp | 0.94 |\n", "acc", None),
        ("| Metric | Value | Std |\n| val_loss | 0.41 | 0.02 |\n| acc | 0.85 | 0.01 |\n", "val_loss", 0.41),
        ("| train/      |      |\n|    loss     | 0.41 |\n|    n_updates | 10  |\n", "loss", 0.41),
        ("| epoch 1 | val_loss 0.52 |\n| epoch 2 | val_loss 0.41 |\n", "val_loss", 0.41),
        ("Final  results\nval_loss   0.41\nacc   0.85\n", "val_loss", 0.41),
        ("step  loss  lr  acc\nstep 10 loss 0.41\n", "loss", 0.41),
        ("fold  loss\ntrain loss   0.11\nval loss   0.41\n", "val_loss", 0.41),
    ],
)
def test_a_table_gives_the_value_in_the_named_column_or_none_where_rows_compete(log, metric, value):
    assert read(log, metric).score == value


def test_every_row_is_in_the_curve():
    assert read(FASTAI, "valid_loss").series["train_loss"] == [(0, 0.912345), (1, 0.612345)]


def test_later_numbers_are_not_taken_for_a_row():
    assert read("epoch  loss  acc\n1  0.52  0.8\nConfusion matrix:\n50  0  0\n3  47  0\n", "loss").score == 0.52


def test_a_sentence_above_numbers_is_no_header():
    assert read("computing the loss\n1 2 3\n", "loss").score is None


@pytest.mark.parametrize("between", ["", "Saving a checkpoint: done\n"])
@pytest.mark.parametrize("row", ["2  nan  0.1", "2  -nan  nan"])
def test_a_last_row_of_nan_gives_no_score(between, row):
    assert read(f"epoch  loss  acc\n1  0.52  0.8\n{between}{row}\n", "loss").problem == "not_finite"


def test_a_column_that_was_empty_at_first_is_read_after_a_message():
    log = "epoch  loss  val_loss\n1  0.9  -\n2  0.8  0.7\n3  0.7  -\nlr: 0.1\n4  0.6  0.5\n"
    assert read(log).score == 0.5


def test_a_row_with_a_missing_value_is_read():
    table = "Path          avg_prec    new    roc_auc\nscores.json   0.87120     -      0.79340\n"
    assert read(table, "roc_auc").score == 0.7934
