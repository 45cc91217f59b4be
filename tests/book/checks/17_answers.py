import numpy as np

import kmtoolkit as km

CHANGES = {"a": -1.2, "b": 1.1, "C": 0.09, "dt": 0.4, "n": 3000}


def follow_the_hand_agrees_with_the_toolkit(
    answers, switching_time, a, b, C, switch, truth, barrier, error, times, careless
):
    answer = answers["switching time"]
    assert np.isclose(switching_time(a, b, C), switch(truth), rtol=1e-3)
    assert np.isclose(barrier(truth), a**2 / (4 * b * C))
    assert np.isclose(error, answer.error, rtol=0.1) and np.isclose(times.std(), error, rtol=0.2)
    assert careless > 1.3 * error


def follow_the_answers_are_near_the_truth(answers, questions, truth):
    for name, answer in answers.items():
        assert (
            abs(np.log(questions[name](truth) / answer.value))
            < 4 * answer.error / answer.value
            < 1.2
        )


def check_the_time_is_uncertain_and_lopsided(answers, fit, C, barrier, truth):
    answer = answers["switching time"]
    low, high = answer.interval
    assert answer.error / answer.value > 2.5 * fit.errors[
        "C"
    ] / C and high - answer.value > 1.15 * (answer.value - low)
    assert round(barrier(truth)) == 4


def follow_the_forecast(fit, well, readouts, ahead):
    p = fit.process
    mean = km.moments(p, -0.3 * well, 2)[1]
    assert abs(readouts(start=-0.3, horizon=2)["mean"] - mean) < 0.03
    assert int(readouts(start=0, horizon=12)["chance of being near the mean"].rstrip("%")) < 5
    assert abs(ahead.mean - km.moments(p, -well, 100)[1]) < 0.06


def follow_what_cannot_be_known(clock, shape, a, b, C, stay, guess, true):
    assert not clock.known and abs(shape.value - a**2 / (16 * b * C)) < 4 * shape.error < 0.4
    assert stay.values.min() > 0 and guess.value - true > max(3, 5 * guess.error)


def check_the_exercises(longer, gain, count, by_fit):
    assert abs(longer - np.exp(-1)) < 0.01 and gain.interval[0] > 2.5
    assert 1 <= count < 15 and by_fit.error / by_fit.value < 1 / np.sqrt(count)
