import pytest

from kmtoolkit._support.wording import rounded


@pytest.mark.parametrize(
    ("value", "error", "texts"),
    [
        (0.0024994, 4.02e-5, ("0.002499", "0.000040")),
        (402.43, 6.04, ("402.4", "6.0")),
        (51234.5, 1234.0, ("51200", "1200")),
        (-1e-12, 0.31, ("0.00", "0.31")),
        (2.34567e-19, 1.2e-22, ("2.3457e-19", "1.2e-22")),
        (5e9 + 0.123, 0.04, ("5.000000000123e+09", "4.0e-02")),
    ],
)
def test_the_value_is_written_to_the_errors_second_digit(value, error, texts):
    assert rounded(value, error) == texts
