import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.scores.hiding import hide_values

FORMS = [
    "epoch 3 val_acc=0.5 test_acc={}",
    "Test Acc: {}%, val acc: 0.5",
    "{{'test_acc': {}, 'val_acc': 0.5}}",
    '{{"test": {{"acc": {}}}, "val_acc": 0.5}}',
    "best_test_acc {} | val_acc 0.5",
    "Acc/test: {} val_acc: 0.5",
    "test_accuracy = tensor({}) val_acc = 0.5",
    "test_acc: [{0}, {0}] val_acc: 0.5",
    "epoch  val_acc  test_acc\n1      0.5      {0}\nsaved\n2      0.5      {0}",
    "| split | acc | loss |\n| val | 0.5 | 0.1 |\n| test | {} | 0.2 |",
    "epoch,test_acc,val_acc\n1,{},0.5",
    "val_acc=0.5\n" + "x" * 5000 + " test_acc={}",
    "val_acc: 0.5\nTest set: Average loss: 0.1, Accuracy: 12/100 ({}%)",
    "val_acc 0.5\ntest_acc improved from {0} to {0}",
    "test_acc: 0.3 (best {}), val_acc: 0.5",
    "loss: 0.5 val_acc/test_acc: 0.3/{}",
    '{{\n  "test": {{\n    "acc": {}\n  }},\n  "val": {{\n    "acc": 0.5\n  }}\n}}',
    "test_acc:\n{}\nval_acc: 0.5",
]


@pytest.mark.parametrize("form", FORMS, ids=range(len(FORMS)))
@given(st.integers(6111, 9999))
def test_a_hidden_value_is_blanked_in_every_form_and_the_others_stay(form, digits):
    shown = hide_values(form.format(f"0.{digits}"), ["test_acc"])
    assert (str(digits) in shown, "0.5" in shown, "[hidden]" in shown) == (False, True, True)


def test_a_name_that_only_ends_alike_stays():
    assert hide_values("latest_acc=0.5\n\nok", ["test_acc"]) == "latest_acc=0.5\n\nok"
