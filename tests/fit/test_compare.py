import dataclasses

import numpy as np
import pytest

import kmtoolkit as km

CANDIDATES = ["ou", "feller", "hull_white", "cubic"]


@pytest.mark.parametrize(
    "p",
    [
        km.process("ou", a=1, b=10, C=4),
        km.process("feller", a=1, b=10, B=0.4),
        km.process("hull_white", a=1, b=10, A=1 / 26),
        km.process("cubic"),
    ],
    ids=CANDIDATES,
)
def test_the_truth_wins_at_one_relaxation_time(p):
    found = km.compare(CANDIDATES, km.simulate(p, 5000, km.stationary(p).relaxation_time, rng=0))
    assert found[0] is found.best is found[p.name]
    assert found.problems == ()
    assert found.verdict.startswith(f"{p.name} is the best candidate")
    assert [fit.bic for fit in found] == sorted(fit.bic for fit in found)
    assert found.weights[0] == pytest.approx(1)


def test_exact_and_numerical_likelihoods_are_comparable():
    twin = dataclasses.replace(km.process("feller"), name="twin", log_density=None)
    found = km.compare(["feller", twin], km.simulate("feller", 5000, 5, rng=0))
    assert found.weights == pytest.approx((0.5, 0.5), abs=0.01)
    assert "cannot separate" in found.problems[0]


def test_extra_parameters_must_earn_their_place():
    found = km.compare(["quadratic_noise", "ou"], km.simulate("ou", 5000, 1, rng=0))
    assert found.best.name == "ou"
    assert found["quadratic_noise"].loglik > found["ou"].loglik - 0.01


def test_it_says_when_none_fits():
    found = km.compare(["ou", "quadratic_noise"], km.simulate("cubic", 2000, 5, rng=0))
    assert found.verdict.startswith("None of the candidates fits")
    assert repr(found).count("rejected") == 2


def test_a_candidate_that_cannot_hold_the_data_is_listed_with_the_reason():
    series = km.simulate("ou", 1000, 1, rng=0)
    found = km.compare(["feller", "ou"], series)
    assert len(found) == 1
    assert "outside the domain" in found.excluded["feller"]
    assert "Left out feller" in repr(found)
    assert found.to_frame()["process"].tolist() == ["ou", "feller"]
    with pytest.raises(km.NotAvailable, match="outside the domain"):
        found["feller"]

    empty = km.compare("feller", series)
    assert empty.problems == ("None of the candidates can hold these data.",)
    assert len(empty.to_frame()) == 1
    with pytest.raises(km.NotAvailable, match="outside the domain"):
        _ = empty.best


def test_the_winners_problems_are_passed_on(rng):
    assert "independent" in km.compare(["ou"], km.Series(rng.normal(size=2000), 1)).problems[0]


def test_none_means_every_installed_process():
    found = km.compare(None, km.simulate("ou", 300, 1, rng=0))
    fitted = {fit.name for fit in found.contenders}
    assert fitted | set(found.outranked) | set(found.excluded) == set(km.processes())


def test_a_process_counts_once_whatever_its_values():
    assert len(km.compare(["ou", km.process("ou", a=7)], km.simulate("ou", 300, 1, rng=0))) == 1


def test_bad_input_is_refused():
    series = km.simulate("ou", 300, 1, rng=0)
    namesake = dataclasses.replace(km.process("cubic"), name="ou")
    for candidates, data, words in [
        ([], series, "no candidates"),
        (series, ["ou"], "candidates first"),
        (["ou", "cubik"], series, "Did you mean 'cubic'"),
        (["ou", namesake], series, "Rename"),
        (["ou"], km.Series(np.ones(50), 1), "constant"),
    ]:
        with pytest.raises(km.InputError, match=words):
            km.compare(candidates, data)


def test_a_random_walk_is_not_offered_a_pull(rng, exact):
    found = km.compare(["ou"], exact(rng.normal(size=3000).cumsum(), 1))
    assert found.best.wanders
    assert "random walk" in found.verdict


def test_the_verdict_gives_full_names_and_odds():
    verdict = km.compare(["ou", "feller"], km.simulate("feller", 3000, 5, rng=0)).verdict
    assert all(words in verdict for words in ("Cox-Ingersoll-Ross", "Ornstein", "1,000 to 1"))
    assert "BIC" not in verdict


@pytest.mark.parametrize("change", [np.linspace(0, 2, 5000), 1.5 * (np.arange(5000) > 3000)])
def test_fit_and_compare_report_what_diagnose_finds(change, ou, exact):
    series = exact(ou(5000, 0.5) + change, 1)
    found = km.compare(["ou"], series)
    assert km.diagnose(series).stationary is False
    assert found.best.rejected
    assert found.best.problems[0] in km.diagnose(series).problems
    assert "do not reject" not in found.verdict


MANY = [*CANDIDATES, "quadratic_noise"]


@pytest.mark.parametrize("name", ["feller", "quadratic_noise"])
def test_of_many_candidates_only_those_that_can_win_are_fitted_at_once(name):
    series, begun = km.simulate(name, 3000, 1, rng=0), []
    found = km.compare(MANY, series, progress=begun.append)
    assert found.best.name == name
    assert set(begun) == set(MANY)
    assert "ou" in found.outranked
    assert found["vasicek"].loglik == km.fit("ou", series).loglik
    for other, rough in found.outranked.items():
        assert rough.behind == pytest.approx(found[other].bic - found.best.bic, rel=0.3)
    assert [fit.bic for fit in found] == sorted(fit.bic for fit in found)


def test_noise_does_not_mislead_the_rough_ranking(rng):
    values = km.simulate(km.process("feller", B=0.5), 1200, 2, rng=0).flat + rng.normal(
        0, 1.5, 1200
    )
    found = km.compare(MANY, km.Series(values, 2, sensor=km.Sensor(noise=None)))
    assert found.best.name == "feller"
    assert "ou" in found.outranked


def test_jumps_are_fitted_only_if_there_is_room_for_them():
    smooth = km.compare([*CANDIDATES, "jump_ou"], km.simulate("ou", 2000, 0.3, rng=0))
    assert "no large steps" in smooth.outranked["jump_ou"].reason
    jumping = km.simulate(km.process("jump_ou", rate=0.03, size=3), 2000, 0.3, x0=0, rng=0)
    assert km.compare([*CANDIDATES, "jump_ou"], jumping).best.name == "jump_ou"


def test_a_lone_faulty_reading_is_not_taken_for_a_jump(ou, exact):
    values = ou(2000, 0.1)
    values[[500, 1200]] += [8, -6]
    found = km.compare(["ou", "jump_ou"], exact(values, 1))
    assert (found.best.name, found.best.rejected) == ("ou", False)
    assert "left out: 2 in all" in repr(found)
