"""The largest relative error of each route of the theory, against an independent answer."""

import numpy as np
from scipy import special
from scipy.integrate import quad

import kmtoolkit as km

ORDERS, STARTS = (1, 2, 3, 4), np.array([-1.0, 0.3, 1.5])
OU = km.process("ou", a=1, b=0, C=0.5)
# Linear to any precision, but it takes the routes of a nonlinear process.
DISGUISED_OU = km.Process("disguised", -km.x - km.x**3 / 10**30, 0.5, {})


def worst(found, truth):
    return np.abs(np.divide(found, truth) - 1).max()


def rows(process, tau, method="auto", sensor=None):
    c = km.coefficients(process, STARTS, tau, ORDERS, method, sensor=sensor)
    return [c[k] for k in ORDERS]


def backward(process):
    taus = (1e-4, 0.5, 20)
    return max(worst(rows(process, t, "numerical"), rows(process, t, "exact")) for t in taus)


def through(sensor):
    return worst(rows(DISGUISED_OU, 0.5, sensor=sensor), rows(OU, 0.5, sensor=sensor))


def double_well(height):
    return km.process("cubic", a=-1, b=1, C=0.25 / height)


def crossing_by_quadrature(height):
    def outer(y):
        def inner(z):
            return np.exp(height * ((y * y - 1) ** 2 - (z * z - 1) ** 2))

        return quad(inner, -3, y, epsabs=0, epsrel=1e-12, points=[-1])[0]

    return 4 * height * quad(outer, -1, 1, epsabs=0, epsrel=1e-12)[0]


def escape(height):
    mean, shares = crossing_by_quadrature(height), np.array([1e-4, 1, 5])
    return worst(
        km.passage_probability(double_well(height), -1, 1, mean * shares), -np.expm1(-shares)
    )


def hopping(height):
    p = double_well(height)
    early, late = (km.moments(p, 1, n * crossing_by_quadrature(height), 1)[1] for n in (1, 2))
    return worst(late / early, np.exp(-2))


def jump_density():
    k, points = 0.05 * (np.arange(1000) + 0.5), np.array([-6, -1, 0, 2.5])
    u = (1.2 * k) ** 2 / 2
    transform = np.exp(-(k**2) / 8 - 0.2 * (special.exp1(u) + np.log(u) + np.euler_gamma))
    steady = km.stationary(km.process("jump_ou", a=1, b=0, C=0.25, rate=0.4, size=1.2))
    return worst(steady.pdf(points), np.cos(np.outer(points, k)) @ transform / (20 * np.pi))


def main():
    times = np.array([0.01, 0.3, 2, 30])
    errors = {
        "backward equation, ou": backward(OU),
        "backward equation, jump_ou": backward("jump_ou"),
        "hopping over 30 C and 250 C": max(hopping(30), hopping(250)),
        "through noise": through(km.Sensor(0.2)),
        "through noise and an exposure": through(km.Sensor(0.2, 0.3)),
        "through a full exposure": through(km.Sensor(0, "interval")),
        "steady state, jump_ou": jump_density(),
        "mean time over 1 C, 30 C and 250 C": max(
            worst(km.passage_time(double_well(h), -1, 1), crossing_by_quadrature(h))
            for h in (1, 30, 250)
        ),
        "chance, ou to its mean": worst(
            km.passage_probability(OU, 1.5, 0, times),
            special.erfc(1.5 / np.expm1(2 * times) ** 0.5),
        ),
        "chance over 30 C": escape(30),
    }
    for name, error in errors.items():
        print(f"{name:36} {error:.0e}")


if __name__ == "__main__":
    main()
