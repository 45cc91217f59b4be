"""Reads a formula from text. The text is never run: this grammar is all that it can say.

    sum     = product {("+" | "-") product}
    product = signed {("*" | "/") signed}
    signed  = {"+" | "-"} atom [("**" | "^") signed]
    atom    = number | name | function "(" sum {"," sum} ")" | "(" sum ")"

Python's own parser would refuse a parameter called lambda, and read x^2 + 1 as x^(2 + 1).
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple, NoReturn

import sympy as sp

from kmtoolkit._support.errors import InputError, UnknownName
from kmtoolkit._support.expressions import x

MAX_LENGTH = 1000
MAX_NESTING = 12
MAX_POWER = 50
MAX_TERMS = 1000  # Once multiplied out, which the solvers do.
_LARGEST_EXACT = 10**18  # Fractions with more digits become floats, so that no power can swell.

_SAME_IN_SYMPY = "exp log sqrt sign sin cos tan asin acos atan sinh cosh tanh asinh atanh erf"
_OF_ONE = {name: getattr(sp, name) for name in _SAME_IN_SYMPY.split()} | {
    "ln": sp.log,
    "abs": sp.Abs,
}
_OF_TWO = {"min": sp.Min, "max": sp.Max}
_FUNCTIONS = _OF_ONE | _OF_TWO
_RESERVED = {
    "tau": "tau is the toolkit's name for the sampling interval. Call this parameter T, say.",
    **dict.fromkeys(
        ("t", "time"),
        "the coefficients cannot depend on time, only on x and constant parameters. For a trend "
        "or a cycle, fit with a baseline.",
    ),
}
_AS_TYPED = str.maketrans("−–×·", "--**")  # As they come from a paper or a word processor.
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(
    rf"""(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)
    |(?P<raised>[{_RAISED}]+)
    |(?P<name>[^\W\d_{_RAISED}][^\W{_RAISED}]*)
    |(?P<sign>\*\*|\S)""",
    re.VERBOSE,
)


class _Token(NamedTuple):
    kind: str | None
    text: str
    start: int


def parse(what: str, text: str) -> sp.Expr:
    """The expression in `text`. An error calls it `what`, and points at the mistake."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The {what} has {len(text):,} characters. Use at most {MAX_LENGTH:,}.")
    return _Parser(what, re.sub(r"\s", " ", text)).whole()


def _terms(expr: sp.Expr) -> int:
    """At most how many terms `expr`, or an argument inside it, has once multiplied out."""
    if expr.is_Add:
        return sum(map(_terms, expr.args))
    if expr.is_Pow and (power := expr.exp.as_coeff_Add()[0]).is_Rational and abs(power) > 1:
        times = math.ceil(abs(power))
        return math.comb(_terms(expr.base) + times - 1, times)
    return math.prod(map(_terms, expr.args))


def _degree(expr: sp.Expr) -> float:
    """The highest power to which anything in `expr` is raised, counting powers of powers."""
    if expr.is_Pow:
        return max(1.0, abs(float(expr.exp.as_coeff_Add()[0]))) * _degree(expr.base)
    return max(map(_degree, expr.args), default=1.0)


class _Parser:
    def __init__(self, what: str, text: str) -> None:
        self.what, self.text, self.depth = what, text, 0
        found = _TOKEN.finditer(text.translate(_AS_TYPED))
        tokens = [_Token(match.lastgroup, match[0], match.start()) for match in found]
        self.waiting = [_Token("end", "", len(text)), *reversed(tokens)]

    def fail(self, token: _Token, reason: str) -> NoReturn:
        first = max(token.start - 40, 0)
        shown, pointer = self.text[first : first + 80], " " * (token.start - first)
        raise InputError(
            f"Cannot read the {self.what} at character {token.start + 1}: {reason}\n"
            f"    {shown}\n    {pointer}{'^' * min(max(len(token.text), 1), 40)}"
        )

    def take(self, *texts: str) -> _Token | None:
        return self.waiting.pop() if self.waiting[-1].text in texts else None

    def whole(self) -> sp.Expr:
        expr = self.sum()
        if self.waiting[-1].kind != "end":
            self.unexpected()
        return expr

    def unexpected(self) -> NoReturn:
        """Something follows a finished term, and it is no operator."""
        token = self.waiting[-1]
        if token.kind in ("number", "name") or token.text == "(":
            self.fail(token, f"an operator is missing before {token.text!r}. Write * to multiply.")
        reasons = {
            ")": "this bracket was never opened.",
            ",": "a comma cannot stand here. Write decimals with a point.",
            "=": "give only what stands to the right of the equals sign.",
        }
        other = (
            f"{token.text!r} is not arithmetic. Use numbers, names, + - * / ^ and round brackets."
        )
        self.fail(token, reasons.get(token.text, other))

    def checked(self, token: _Token, expr: sp.Expr) -> sp.Expr:
        """`expr`, if it is a sound result of the operation at `token`."""
        if expr.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
            self.fail(token, "the result is infinite, or not a real number.")
        factor = expr if expr.is_number else expr.as_coeff_Mul()[0]
        value = complex(factor)
        if value.imag or not math.isfinite(value.real) or (value == 0 and factor != 0):
            self.fail(token, "the result is not a real number that a computer can hold.")
        if _degree(expr) > MAX_POWER and not expr.is_number:
            self.fail(token, f"the power is too high. Use at most {MAX_POWER}.")
        if _terms(expr) > MAX_TERMS:
            self.fail(token, f"multiplied out, this has over {MAX_TERMS:,} terms. Simplify it.")
        long = (n for n in expr.atoms(sp.Rational) if max(abs(n.p), n.q) > _LARGEST_EXACT)
        return expr.xreplace({number: sp.Float(float(number)) for number in long})

    def nested(self, token: _Token, rule: Callable[[], sp.Expr]) -> sp.Expr:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(token, f"brackets and powers nest more than {MAX_NESTING} deep. Simplify it.")
        expr = rule()
        self.depth -= 1
        return expr

    def sum(self) -> sp.Expr:
        expr = self.product()
        while token := self.take("+", "-"):
            term = self.product()
            expr = self.checked(token, expr + term if token.text == "+" else expr - term)
        return expr

    def product(self) -> sp.Expr:
        expr = self.signed()
        while token := self.take("*", "/"):
            factor = self.signed()
            if token.text == "/" and factor.is_zero:
                self.fail(token, "this divides by zero.")
            expr = self.checked(token, expr * factor if token.text == "*" else expr / factor)
        return expr

    def signed(self) -> sp.Expr:
        sign = 1
        while token := self.take("+", "-"):
            sign = -sign if token.text == "-" else sign
        start, expr = self.waiting[-1], self.atom()
        if self.waiting[-1].kind == "raised":
            token = self.waiting.pop()
            digits = "".join(str(_RAISED.index(digit)) for digit in token.text)
            expr = self.power(token, expr, sp.Integer(digits))
        elif token := self.take("**", "^"):
            exponent = self.nested(token, self.signed)
            if start.text == "e":
                self.fail(start, "e would be a parameter. For the exponential, write exp(...).")
            expr = self.power(token, expr, exponent)
        return sign * expr

    def power(self, token: _Token, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        if abs(exponent.as_coeff_Add()[0]) > MAX_POWER:
            self.fail(token, f"the power is too high. Use at most {MAX_POWER}.")
        if exponent.is_Float and (2 * float(exponent)).is_integer():
            exponent = sp.Rational(float(exponent))  # So that x^2.0 is a polynomial.
        return self.checked(token, base**exponent)

    def atom(self) -> sp.Expr:
        token = self.waiting[-1]
        if self.take("("):
            return self.closed(token, self.nested(token, self.sum))
        if token.kind not in ("number", "name"):
            found = repr(token.text) if token.text else "the end"
            self.fail(token, f"expected a number, a name or a round bracket, but found {found}.")
        self.waiting.pop()
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                self.fail(token, "the number is too large.")
            number = sp.Integer(token.text) if token.text.isdigit() else sp.Float(float(token.text))
            return self.checked(token, number)
        if bracket := self.take("("):
            return self.call(token, bracket)
        if token.text in _FUNCTIONS:
            self.fail(token, f"{token.text} is a function. Write {token.text}(...).")
        if token.text in _RESERVED:
            self.fail(token, _RESERVED[token.text])
        known = {"x": x, "pi": sp.pi, "π": sp.pi}
        return known.get(token.text, sp.Symbol(token.text, real=True))

    def closed[T](self, bracket: _Token, inside: T) -> T:
        if self.waiting[-1].kind == "end":
            self.fail(bracket, "this bracket is never closed.")
        return inside if self.take(")") else self.unexpected()

    def call(self, name: _Token, bracket: _Token) -> sp.Expr:
        if name.text not in _FUNCTIONS:
            unknown = UnknownName("function", name.text, _FUNCTIONS)
            self.fail(name, f"to multiply by {name.text}, write {name.text}*(...). {unknown}")
        arguments = [self.nested(bracket, self.sum)]
        while self.take(","):
            arguments.append(self.nested(bracket, self.sum))
        self.closed(bracket, arguments)
        if len(arguments) != (2 if name.text in _OF_TWO else 1):
            wanted = "two arguments" if name.text in _OF_TWO else "one argument"
            self.fail(name, f"{name.text} takes {wanted}, not {len(arguments)}.")
        # sympy would turn exp(n log(y)) into a power, past the guards on powers.
        if name.text == "exp" and any(
            term.has(sp.log) and abs(term.as_coeff_Mul()[0]) > MAX_POWER
            for term in sp.Add.make_args(arguments[0])
        ):
            self.fail(name, f"the power is too high. Use at most {MAX_POWER}.")
        return self.checked(name, _FUNCTIONS[name.text](*arguments))
