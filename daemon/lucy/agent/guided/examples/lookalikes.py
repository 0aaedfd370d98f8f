"""The values in a new result that could stand where an id stood in an example's result."""

import re

# The word that names a value, as in `room 12`, `room=12` and `"room": "12"`.
_LABEL = re.compile(r"""([^\W\d]+)(?<!\band)(?<!\bor)["']?(?:[:=] ?| )["'#]?$""")
# A list's first column may hold names of several shapes, such as web-2 and db1-east.
_LEADING = re.compile(r"^[-*| ]*(?=[\w-]*\d)([^\W\d][\w-]*\w)(?=\s)", re.M)
_AMOUNT = re.compile(r"amount|price|total|cost|cents|fee|sum|^count|qty|quant")
_STEM = 3  # letters


def lookalikes(value: str, parameter: str, then: str, now: str) -> list[str]:
    """Those of its shape. If the parameter's name labelled it, none that has another label."""
    if not is_an_id(value, parameter, then):
        return []
    shape = r"\w[\w.+'-]*@[\w.-]*\w" if "@" in value else "".join(map(_shape, _runs(value)))
    shape = r"\d+" if value.isdigit() else shape
    if value in _LEADING.findall(then) and len(leading := _LEADING.findall(now)) > 1:
        shape = "(?:{})".format("|".join([*map(re.escape, leading), shape]))
    label = _label_for(value, parameter, then)
    standing = re.finditer(_standing(shape), now)
    found = [one for one in standing if not label or _label(one) in ("", label)]
    if len({one[0] for one in found}) == 1 and not _is_placed_alike(found[0], value, then):
        return []  # the id may have another shape this time, and this be something else
    return [*dict.fromkeys(one[0] for one in found)]


def brought(message: str, parameter: str, value: str) -> list[str]:
    """The message's own ids or file names of that form. A bare number must be named: "room 12"."""
    named = rf"\b{re.escape(parameter.split('_')[0])}\W+(?:\w+\W+)?" if value.isdigit() else ""
    form = r"\S+@[\w.-]*\w" if "@" in value else _form(value)
    form = r"[\w/-]+\.[a-z]\w*" if re.fullmatch(r"[\w/-]+\.[a-z]\w*", value) else form
    return re.findall(rf"(?i){named}({_standing(form)})", message)


def _standing(form: str) -> str:
    return rf"(?<![\w@./+$€£-])(?<!\d:){form}(?![\w@%]|[.:/+-]\w)"


def _form(value: str) -> str:
    return re.sub(r"\d+", r"\\d+", re.escape(value))


def _is_placed_alike(found: re.Match[str], value: str, then: str) -> bool:
    """It has the example's letters, or follows the same word, or begins the result as that did."""
    if not value.isdigit() and ("@" in value or re.fullmatch(_form(value), found[0])):
        return True
    places = re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", then)
    return any(
        _label(one) == _label(found) and (_label(one) or one.start() == found.start())
        for one in places
    )


def is_an_id(value: str, parameter: str, result: str) -> bool:
    """An amount may have to be worked out, even if the example's stood in a result."""
    if not re.fullmatch(r"[\d.]+", value):
        return bool(re.fullmatch(r"(?=.*[\d@])\w[\w@.:/+#'-]*", value))
    is_named = result.strip() == value or _label_for(value, parameter, result)
    is_id = is_named or parameter.endswith(("id", "_no", "number"))
    return value.isdigit() and bool(is_id) and not _AMOUNT.search(parameter)


def _label_for(value: str, parameter: str, text: str) -> str:
    """The word before the value, if it is like the parameter's name."""
    stems = {word[:_STEM] for word in parameter.lower().split("_")}
    labels = map(_label, re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", text))
    return next((one for one in labels if stems & {w[:_STEM] for w in one.split("_")} - {""}), "")


def _label(value: re.Match[str]) -> str:
    found = _LABEL.search(value.string[max(value.start() - 60, 0) : value.start()])
    return found[1].lower() if found else ""


def _runs(value: str) -> list[str]:
    return re.findall(r"[^\W_]+|.", value)


def _shape(run: str) -> str:
    if run.isdigit():
        return r"\d[^\W_]*"
    if run.isalpha():
        return r"[^\W\d_]+"
    # A long mixed run, such as a hash, may by chance have no letter next time.
    return r"(?=[^\W_]*\d)(?!\d{1,5}\b)[^\W_]+" if run.isalnum() else re.escape(run)
