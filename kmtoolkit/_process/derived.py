"""The way back from a process's derived quantities to its parameters."""

from functools import lru_cache

import sympy as sp


@lru_cache(maxsize=256)
def solved_for_parameters(
    derived: frozendict[str, sp.Expr],
) -> tuple[tuple[sp.Symbol, ...], dict[str, sp.Expr]]:
    """A symbol for each derived name, and the parameters in terms of them.

    The solution is empty unless there is exactly one.
    """
    names = tuple(sp.Symbol(name, positive=True) for name in derived)  # So that roots invert.
    equations = [name - expr for name, expr in zip(names, derived.values(), strict=True)]
    unknowns = sorted(sp.Tuple(*derived.values()).free_symbols, key=str)
    try:
        solutions = sp.solve(equations, unknowns, dict=True)
    except NotImplementedError:
        solutions = []
    if len(solutions) != 1:
        return names, {}
    return names, {
        symbol.name: solutions[0][symbol] for symbol in unknowns if symbol in solutions[0]
    }
