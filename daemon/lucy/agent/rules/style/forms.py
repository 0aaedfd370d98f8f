"""The matters of form that Lucy can see to itself, and the words that name each form."""

import re

METRIC, IMPERIAL, WITH, WITHOUT = "metric", "imperial", "with", "without"
# A text in which pounds are surely no money.
WEIGHS = (
    r"(?is)^(?!.*(?:£|\b(?:fee|cost|price|pa(?:y|id)|spen[dt]|charge|worth|total)))"
    r".*\b(?:weigh|heav|lift|lbs?\b|kgs?\b|kilo|ounce)"
)
_METRIC = r"metric|si units|european units"
_IMPERIAL = r"imperial|(?:us|american|freedom) (?:customary|units|measure\w*)"
# For each matter, the forms that it may take, and the words that name each.
FORMS = {
    "distance": {
        METRIC: rf"{_METRIC}|kilomet\w+|kms?|km/h|kph",
        IMPERIAL: rf"{_IMPERIAL}|miles?|mph",
    },
    "length": {
        METRIC: rf"{_METRIC}|(?:centi)?met(?:re|er)s|cm",
        IMPERIAL: rf"{_IMPERIAL}|feet|ft|inches",
    },
    "weight": {
        METRIC: rf"{_METRIC}|kilos|(?:kilo)?grams|kgs?",
        IMPERIAL: rf"{_IMPERIAL}|lbs?|pounds|ounces|oz",
    },
    "temperature": {
        METRIC: rf"{_METRIC}|cel[cs]ius|centigrade|°?c(?![#+])",
        IMPERIAL: rf"{_IMPERIAL}|fah?renheit|°?f(?!#)",
    },
    "clock": {
        "24": r"(?:24|twenty.four).?(?:hour|hr|h)|military time",
        "12": r"(?:12|twelve).?(?:hour|hr|h)|a\.?m\.? ?(?:/|and|or|&)? ?p\.?m",
    },
    "dates": {
        "day": r"day[ -]first|day before (?:the )?month|dd.mm(?:.yy+)?|day.month(?:.year)?"
        r"|(?:uk|british|european) (?:style )?date\w*",
        "month": r"month[ -]first|month before (?:the )?day|mm.dd(?:.yy+)?|month.day(?:.year)?"
        r"|(?:us|american) (?:style )?date\w*",
        "iso": r"iso(?:.?8601)?|yyyy.mm.dd|year.month.day|year[ -]first",
    },
    "emoji": {WITH: r"emoj\w+|smil(?:ey|ie)s?", WITHOUT: ""},
    "exclamations": {WITH: r"exc?lamation\w*", WITHOUT: ""},
    "questions": {
        WITH: r"(?:follow.?up|closing) questions?|questions? (?:at|on) the end"
        r"|(?:end|finish|clos)\w* (?:\w+ ){0,3}(?:with|on|by asking)(?: \w+){0,2} questions?",
        WITHOUT: "",
    },
}
MENTIONS = {
    matter: re.compile(
        r"(?<!\w)(?:{})(?!\w)".format("|".join(f"({f or '(?!)'})" for f in forms.values()))
    )
    for matter, forms in FORMS.items()
}


def forms_in(text: str, matter: str) -> set[str]:
    """Those that a folded text names."""
    forms = [*FORMS.get(matter, ())]
    found = MENTIONS[matter].finditer(text) if forms else ()
    return {forms[(one.lastindex or 1) - 1] for one in found}


def matters_in(text: str) -> set[str]:
    return {matter for matter, pattern in MENTIONS.items() if pattern.search(text)}
