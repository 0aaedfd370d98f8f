"""Putting a reply's measures into metric or imperial units."""

import re
from dataclasses import dataclass

from lucy.agent.rules.style.forms import METRIC, WEIGHS


@dataclass(frozen=True)
class Unit:
    names: str  # a regular expression
    becomes: str
    factor: float
    offset: float = 0
    beside: str = ""  # what must be said too, if the name can mean something else


_WARMS = r"(?i)\b(?:temp|thermostat|oven|bak|roast|warm|hot\b|cold|fever)"  # else 12F is a seat
_F, _C = (
    f"(?:° ?|degrees? ){name[0]}|(?:° ?|degrees? )?{name}" for name in ("Fahrenheit", "Celsius")
)
_MORE = r"(?= (?:(?:warm|cool|cold|hott|high|low)er|more|less))"
# For each matter, the units that are converted to metric, and those that are converted from it.
# Cups, gallons and tons are left alone, as they differ from country to country.
_TO_METRIC = {
    "distance": [
        Unit("miles? (?:per|an) hour|mph", " km/h", 1.609344),
        Unit("square miles?|sq mi", " km²", 2.589988),
        Unit("miles?|mi", " km", 1.609344),
    ],
    "length": [
        Unit("square feet|sq ft", " m²", 0.09290304),
        Unit("yards?", " m", 0.9144),
        Unit("feet|foot|ft", " m", 0.3048),
        Unit("inch(?:es)?|in(?= of)", " cm", 2.54),
    ],
    "weight": [
        Unit("pounds?", " kg", 0.45359237, beside=WEIGHS),
        Unit("lbs?", " kg", 0.45359237),
        Unit("ounces?|oz", " g", 28.349523),
    ],
    "temperature": [
        Unit(f"(?:{_F}){_MORE}", "°C", 5 / 9),
        Unit(_F, "°C", 5 / 9, -160 / 9),
        Unit("F", "°C", 5 / 9, -160 / 9, _WARMS),
    ],
}
_TO_IMPERIAL = {
    "distance": [
        Unit("(?:kilomet(?:re|er)s?|km) (?:per|an) hour|km/h|kph", " mph", 1 / 1.609344),
        Unit("square kilomet(?:re|er)s?|km²|sq km", " square miles", 1 / 2.589988),
        Unit("kilomet(?:re|er)s?|km", " miles", 1 / 1.609344),
    ],
    "length": [
        Unit("square met(?:re|er)s?|m²", " square feet", 1 / 0.09290304),
        Unit("met(?:re|er)s?|(?<= )m", " feet", 1 / 0.3048),  # "5m" may be millions or minutes
        Unit("centimet(?:re|er)s?|cm", " inches", 1 / 2.54),
    ],
    "weight": [
        Unit("kilo(?:gram)?s?|kg", " lb", 1 / 0.45359237),
        Unit("grams?|g", " oz", 1 / 28.349523),
    ],
    "temperature": [
        Unit(f"(?:{_C}){_MORE}", "°F", 9 / 5),
        Unit(_C, "°F", 9 / 5, 32),
        Unit("(?<! )C", "°F", 9 / 5, 32, _WARMS),
    ],
}
MATTERS = frozenset(_TO_METRIC)

_NUMBER = r"(?:(?<![\w°])[-\u2212])?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_START = r"(?<![\w.,/:$£€])(?<!\d[-\u2013 ])"
_AMOUNT = (
    rf"(?:(?<!\b[Ii]n )(?P<low>{_NUMBER})(?P<link>[-\u2013]| (?:to|or|and|by|x|[-\u2013]) ))?"
    rf"(?P<high>{_NUMBER})(?P<scale> (?:m|b|tr)illion)? ?"
)
# A rate or a pressure is another quantity, and "5 feet 10" is one figure.
_END = r"(?![\w/²³-]| \d| per (?!day|week|month|year|hour|second)| of (?:force|pressure|thrust))"
_FEET_AND_INCHES = rf"{_START}(\d+) ?(?:feet|foot|ft),? (?:and )?(\d+) ?(?:inch(?:es)?|in\b)"
_POUNDS_AND_OUNCES = rf"{_START}(\d+) ?(?:pounds?|lbs?),? (?:and )?(\d+) ?(?:ounces?|oz)"
# With these, a figure is part of a larger one, or is a difference of two temperatures.
_LEFT_ALONE = {
    "weight": r"\d ?(?:stones?|st)\b",
    "temperature": r"\b(?:warming|by (?:\w+ )?\d|ris[ei]|rose|(?:in|de)creas|differen|var[yi])"
    r"|(?:[CF]|heit|sius)\)? (?:above|below|per)",
}


def converted(text: str, matter: str, system: str, asked: str) -> str:
    """`asked` is the message that it answers, which may show that pounds are not money."""
    sentences = re.split(r"(?<=\. )|(?<=\n)", text)
    return "".join(_sentence_converted(one, matter, system, asked) for one in sentences)


def _sentence_converted(text: str, matter: str, system: str, asked: str) -> str:
    wanted, other = (_TO_IMPERIAL, _TO_METRIC) if system == METRIC else (_TO_METRIC, _TO_IMPERIAL)
    if matter in _LEFT_ALONE and re.search(_LEFT_ALONE[matter], text):
        return text
    if (matter, system) == ("length", METRIC):
        text = re.sub(_FEET_AND_INCHES, lambda m: f"{int(m[1]) * 12 + int(m[2])} inches", text)
    if (matter, system) == ("weight", METRIC):
        text = re.sub(_POUNDS_AND_OUNCES, lambda m: f"{int(m[1]) + int(m[2]) / 16:.2f} lb", text)
    text = _without_second_form(text, _any_of(wanted[matter]), _any_of(other[matter]))
    for unit in other[matter]:
        if re.search(unit.beside, f"{asked} {text}"):
            text = _in_unit(text, unit)
    return text


def _any_of(units: list[Unit]) -> str:
    """One measure or a range, in any of the units."""
    names = "|".join(unit.names for unit in units)
    one = rf"{_NUMBER}(?: \w+illion)? ?(?:{names})\b"
    return rf"{_START}(?:(?:{one}|{_NUMBER})(?:[-\u2013]| to | and ))?{one}"


def _without_second_form(text: str, wanted: str, other: str) -> str:
    """As in "330 m (1,083 feet)", in either order. The first figure is the one to be trusted."""
    near = "(?:about |around |approximately |roughly )?"
    for first, second in ((wanted, other), (other, wanted)):
        aside = rf" \((?:or )?{near}{second}\)|, or {near}{second}"
        text = re.sub(rf"({first})(?:{aside})", r"\1", text)
    return text


def _in_unit(text: str, unit: Unit) -> str:
    def figure(written: str) -> str:
        value = float(written.replace(",", "").replace("\u2212", "-")) * unit.factor + unit.offset
        if unit.offset:
            return f"{round(value, 1 if '.' in written or 35 < value < 43 else None):,g}"
        given = len(re.sub(r"\D", "", written).strip("0"))  # significant digits
        digits = max(given, 3 if 100 <= value < 1000 or f"{value:e}"[0] == "1" else 2)
        return f"{float(f'{value:.{digits}g}'):,.15g}"

    def replaced(found: re.Match[str]) -> str:
        low = f"{figure(found['low'])}{found['link']}" if found["low"] else ""
        return f"{low}{figure(found['high'])}{found['scale'] or ''}{unit.becomes}"

    return re.sub(rf"{_START}{_AMOUNT}(?:{unit.names}){_END}", replaced, text)
