"""The commands and their options."""

import argparse
from fractions import Fraction
from typing import Any, NoReturn

from kmtoolkit import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See {self.prog} --help.\n")


def number(text: str) -> float:
    """A decimal number, or a fraction such as 1/252."""
    try:
        return float(Fraction(text) if "/" in text else text)
    except ValueError, ArithmeticError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number like 0.5 or 1/252") from None


def exposure(text: str) -> float | str:
    return text if text == "interval" else number(text)


def period(text: str) -> float | str:
    return text if text.isalpha() else number(text)


def numbers(text: str) -> list[float]:
    return [number(item) for item in text.split(",")]


def assignment(text: str) -> tuple[str, float]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not like a=0.1")
    return name.strip(), number(value)


def parser() -> argparse.ArgumentParser:
    """The parser of the whole command line."""
    top = _Parser(
        prog="kmtoolkit",
        description="Drift and diffusion of a time series, corrected for its sampling interval.",
        epilog="Start with: kmtoolkit analyse data.csv",
    )
    top.add_argument("--version", action="version", version=f"kmtoolkit {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, example: str, **options: Any) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"Example: kmtoolkit {name} {example}",
            **options,
        )

    example = "rates.csv --column Rate --time Date --time-unit year -o report.html"
    _analyse(command("analyse", "analyse a file and write a report", example, aliases=["analyze"]))
    command("processes", "list the installed processes", "")
    example = "feller B=0.5 --tau 5 --orders 1 2 4"
    _coefficients(command("coefficients", "write finite-time coefficients as CSV", example))
    example = "cubic C=0.1 -n 1e5 --dt 2 --seed 0 -o cubic.csv"
    _simulate(command("simulate", "write a simulated series as CSV", example))
    new = command("new-plugin", "start a package that adds a process", "logistic")
    new.add_argument("name", metavar="NAME", help="the process; the package is ./kmtoolkit-NAME")
    check = command("check", "test a process's formulas, sampler and density", "feller")
    check.add_argument("name", metavar="NAME", help="an installed process")
    return top


def _analyse(command: argparse.ArgumentParser) -> None:
    command.set_defaults(command="analyse")
    add = command.add_argument
    add("file", metavar="FILE", help="delimited text, .xlsx, .parquet or .npy")
    add("-o", "--output", metavar="HTML", help="the report (default: ./NAME-report.html)")
    add("--json", nargs="?", const="-", help="write the numbers to this file, or print them")
    add(
        "--processes",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the candidates to fit (default: all installed)",
    )
    add("--drift", metavar="FORMULA", help="of a candidate of your own, such as 'b - a*x'")
    add("--diffusion", metavar="FORMULA", help="of that candidate (default: a constant, C)")
    add("--thin", type=number, metavar="K", help="keep one sample in K, to look at a longer tau")
    add("-q", "--quiet", action="store_true", help="show no progress")
    add = command.add_argument_group(
        "what you know (by default it is found from the data)"
    ).add_argument
    add("--noise", type=number, metavar="SD", help="the typical error of one reading")
    add("--exposure", type=exposure, metavar="TIME", help="that each reading averages, or interval")
    add("--exact", action="store_true", help="the readings have no noise and no averaging")
    add("--trend", type=int, metavar="DEGREE", help="0 for none, 1 for a line, 2 for a parabola")
    add("--cycle", type=period, action="append", metavar="PERIOD", help="a time, day, week or year")
    add = command.add_argument_group("reading the file").add_argument
    add("--column", help="the values: a name, or a position from 0")
    add("--time", action="append", metavar="COLUMN", help="the times; repeat for year, month, day")
    add("--no-time", dest="time", action="store_const", const=[], help="ignore the file's times")
    add("--dt", type=number, help="the sampling interval, such as 0.1 or 1/252")
    add("--time-unit", metavar="UNIT", help="the unit of the results, such as second or year")
    add("--missing", action="append", metavar="CODE", help="a number or word that means no value")
    add("--keep-all", action="store_true", help="keep values that look like such a code")
    add("--period", type=number, help="the full turn, if the values are angles")
    add("--age", action=argparse.BooleanOptionalAction, help="the times count backwards")
    add("--time-format", metavar="FORMAT", help="such as %%y-%%m-%%d, %%M:%%S, number or unix")
    add("--time-zone", metavar="ZONE", help="of local times, such as Europe/Berlin")
    add("--clock", choices=["trading", "calendar"], help="whether weekends take no time, or do")
    for flag, value, month in (
        ("--day-first", True, "February"),
        ("--month-first", False, "January"),
    ):
        add(
            flag, dest="dayfirst", action="store_const", const=value, help=f"01/02/24 is in {month}"
        )
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", help="of a text file (default: UTF-8)")
    add("--sheet", help="of a workbook")
    add("--run", metavar="COLUMN", help="labels of independent runs")


def _process(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("name", metavar="PROCESS", help="an installed process")
    add("values", nargs="*", type=assignment, default=[], metavar="NAME=VALUE", help="parameters")
    add(
        "-p",
        "--parameter",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="the same, as an option",
    )
    add("-o", "--output", default="-", metavar="CSV", help="default: standard output")


def _coefficients(command: argparse.ArgumentParser) -> None:
    _process(command)
    add = command.add_argument
    add("--tau", type=number, required=True, help="the sampling interval")
    add("--orders", type=numbers, nargs="+", default=[[1, 2]], metavar="K", help="default: 1 2")
    add("--method", default="auto", help="such as exact, weak_noise or intrinsic (default: auto)")
    add("--points", type=number, default=51, help="how many starting points (default: 51)")
    add = command.add_mutually_exclusive_group().add_argument
    add("--x0", type=numbers, nargs="+", help="the starting points")
    add(
        "--range",
        type=number,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="their span (default: 99%% of the steady state)",
    )


def _simulate(command: argparse.ArgumentParser) -> None:
    _process(command)
    add = command.add_argument
    add("-n", "--n", type=number, required=True, help="samples a path")
    add("--dt", type=number, required=True, help="the sampling interval")
    add("--seed", type=int, help="makes the result repeatable")
    add("--paths", type=number, help="independent paths, labelled in a column 'run'")
    add("--x0", type=number, help="the start (default: a draw from the steady state)")
    add("--step", type=number, help="the integration step")
    add("--scheme", default="auto", help="auto or euler")
