import numpy as np

CHANGES = {"n": 5000, "correlation": 0.5, "hidden": 0.8, "A": 0.15}


def follow_the_three_records(rho, diagnoses, signal, n, correlation):
    assert all(abs(one - correlation) < 4 / np.sqrt(n) for one, _ in rho.values())
    assert [d.markov for d in diagnoses.values()] == [True, False, False]
    assert not any(d.jumps for d in diagnoses.values())
    assert abs(diagnoses["noisy sensor"].sensor.noise - np.sqrt(1 - signal)) < 6 / np.sqrt(n)
    assert diagnoses["pendulum"].other_memory


def follow_the_readouts(readouts, n):
    shown = readouts(tau=0.01, r=0.1)
    one, two = np.exp([-0.01, -0.02]) / 1.01
    assert shown["rate too high by"] == "100%"
    expected = np.sqrt(n) * (two - one**2) / (1 - one**2)
    assert np.isclose(shown["ρ₂ − ρ₁², in standard errors"], expected, rtol=0.01)


def check_noise_is_invisible_before_it_is_harmless(readouts):
    rate, evidence = readouts(tau=0.5, r=0.15).values()
    assert int(rate.rstrip("%")) >= 4 and evidence < 3


def follow_the_ranking(ranking, spreads, n):
    assert [f.name for f in ranking] == ["hull_white", "quadratic_noise", "feller", "ou"]
    assert [f.rejected for f in ranking] == [False, False, True, True]
    assert np.abs(spreads["hull_white"] - 1).max() < 9 / np.sqrt(n)
    assert spreads["ou"][0] < spreads["feller"][0] < 1 < spreads["feller"][-1] < spreads["ou"][-1]


def check_no_candidate_fits_and_the_reconstruction_does(
    failed, usual, curves, clue, unlisted, tilted
):
    assert all(f.rejected for f in (*failed, *usual)) and not curves.problems and not clue.problems
    seen = unlisted.values[::10]
    assert np.linalg.norm(curves.drift(seen) - tilted.D1(seen)) < 0.08 * np.linalg.norm(
        tilted.D1(seen)
    )


def check_thinning_hides_the_evidence(thinned):
    assert not thinned[1].markov and thinned[8].markov and thinned[40].regime == "independent"


def check_the_exercises(signal, n, rate, share, ranking, leads):
    assert (
        round(-np.log(0.85), 2) == 0.16 and round(1 - signal, 2) == 0.29 and round(np.log(n)) == 10
    )
    assert abs(rate - 0.16) < 0.02 and abs(share - 0.29) < 0.02
    assert 0.04 < (ranking["feller"].bic - ranking[0].bic) / n < 0.09 and leads[3000] > 60


def check_the_mystery(mystery, answer):
    assert len(mystery) == 15_000 and not answer.problems
    for name, true in {"r": 0.8, "K": 50, "s": 0.1}.items():
        assert abs(answer.values[name] - true) < 3 * answer.errors[name] < 0.1 * true
