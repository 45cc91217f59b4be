"""A process written as its equation, for a terminal and for a notebook."""

from typing import TYPE_CHECKING

import sympy as sp

if TYPE_CHECKING:
    from kmtoolkit._process.process import Process


def as_text(p: Process) -> str:
    values = ", ".join(f"{name} = {value:g}" for name, value in p.parameters.items())
    equation = f"{p.name}: dx = ({p.drift}) dt + sqrt(2*({p.diffusion})) dW"
    if p.jumps:
        equation += " + jumps(rate {}, size {}, mean {})".format(*p.jumps.parts)
    return f"{equation}, with {values}" if values else equation


def as_latex(p: Process) -> str:
    values = r",\ ".join(
        f"{sp.latex(s)} = {sp.latex(sp.Float(p.parameters[s.name], 6))}" for s in p.symbols.values()
    )
    noise = sp.latex(2 * p.diffusion)
    equation = rf"dx = \left({sp.latex(p.drift)}\right) dt + \sqrt{{{noise}}}\, dW"
    if p.jumps:
        law = r"(\text{{rate }} {},\ \text{{size }} {},\ \text{{mean }} {})"
        equation += r" + \text{jumps}\," + law.format(*map(sp.latex, p.jumps.parts))
    return rf"$\displaystyle {equation} \qquad {values}$"
