import pytest

from autolab.common.figures import figure, savings


@pytest.mark.parametrize(
    ("saved_s", "amount"),
    [(2.2, "2 s"), (200, "3 minutes"), (2160, "0.6 machine-hours"), (359_000, "100 machine-hours")],
)
def test_saved_time_is_told_in_a_unit_that_fits(saved_s, amount):
    assert f"saved {amount}." in savings(saved_s)
    assert f"cost {amount} more" in savings(-saved_s)


def test_a_figure_that_rounds_up_to_another_digit_has_no_exponent():
    assert [figure(value) for value in (9999.4, 9999.5, -9999.7)] == ["9999", "10,000", "-10,000"]
