"""Time zones as people name them: "London time", "PT", "UTC+2" or "Asia/Tokyo"."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from lucy.agent.schedules.when.doubts import UnclearTimeError, either
from lucy.clock import zone_named, zone_names

# People write "EST" all year, and mean the place.
_SHORT = {
    "utc gmt": ["UTC"],
    "bst": ["Europe/London"],
    "cet cest": ["Europe/Paris"],
    "eet eest": ["Europe/Athens"],
    "et est edt": ["America/New_York"],
    "ct cdt": ["America/Chicago"],
    "mt mst mdt": ["America/Denver"],
    "pt pst pdt": ["America/Los_Angeles"],
    "aest aedt": ["Australia/Sydney"],
    "nzst nzdt": ["Pacific/Auckland"],
    "jst": ["Asia/Tokyo"],
    "sgt": ["Asia/Singapore"],
    "cst": ["America/Chicago", "Asia/Shanghai"],
    "ist": ["Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"],
}
_ABBREVIATIONS = {word: zones for words, zones in _SHORT.items() for word in words.split()}
_PLACES = {
    "UK": "Europe/London",
    "Ireland": "Europe/Dublin",
    "Israel": "Asia/Jerusalem",
    "India": "Asia/Kolkata",
    "China": "Asia/Shanghai",
    "Japan": "Asia/Tokyo",
    "Central European": "Europe/Paris",
    "Eastern": "America/New_York",
    "Central": "America/Chicago",
    "Mountain": "America/Denver",
    "Pacific": "America/Los_Angeles",
}
_BY_PLACE = {place.lower(): zone for place, zone in _PLACES.items()}
_ALSO_WORDS = {"christmas", "easter", "wake", "reunion", "factory", "center", "midway"}
_AREAS = "africa|america|antarctica|arctic|asia|atlantic|australia|europe|indian|pacific|etc|us"
ZONE = rf"(?:{_AREAS})/[\w/+-]+|(?:utc|gmt) ?[+-]\d\d?(?::?\d\d)?|{'|'.join(_ABBREVIATIONS)}"


def with_zone_names(text: str) -> str:
    """Turns "new york time" into "america/new_york"."""

    def named(found: re.Match[str]) -> str:
        words = found[1].split()
        for start in range(len(words)):
            place = " ".join(words[start:])
            zone = place if place in _ABBREVIATIONS else _BY_PLACE.get(place)
            zone = zone or zone_names().get(place.replace(" ", "_"))
            if zone and place not in _ALSO_WORDS:
                return " ".join([*words[:start], zone.lower()])
        return found[0]

    text = re.sub(r"\b(eastern|central|mountain|pacific) (?:standard|daylight)\b", r"\1", text)
    text = re.sub(
        r"(\d|[ap]m|noon) (eastern|central|pacific)(?=$|[,.]| on | to)", r"\1 \2 time", text
    )
    text = re.sub(r"(?:(?<=\d)|(?<=[ap]m)|(?<=noon)) in ([a-z]+)( [a-z]+)?", _city, text)
    return re.sub(r"(?<![\w/])((?:[a-z]+ ){1,3}?)time\b", named, text)


def _city(found: re.Match[str]) -> str:
    """For "8pm in Sydney"."""
    first, second = found[1], found[2] or ""
    for place, rest in ((first + second, ""), (first, second)):
        is_word = place in _ALSO_WORDS or first in ("the", "a", "my") or rest == " time"
        if not is_word and (zone := zone_names().get(place.replace(" ", "_"))):
            return f" {zone.lower()}{rest}"
    return found[0]


def zone_meant(words: str, now: datetime) -> ZoneInfo:
    if offset := re.fullmatch(r"(?:utc|gmt) ?([+-]\d\d?)(?::?(\d\d))?", words):
        if int(offset[2] or 0) or not -12 <= int(offset[1]) <= 14:
            raise UnclearTimeError(f"Name the place of {words.upper()}, as in Asia/Kolkata.")
        return ZoneInfo(f"Etc/GMT{-int(offset[1]):+d}")  # whose signs are the other way round
    if not (zones := _ABBREVIATIONS.get(words)):
        return zone_named(words)
    if isinstance(now.tzinfo, ZoneInfo) and zones != ["UTC"]:
        if words.upper() in {now.replace(month=month, day=1).tzname() for month in (1, 7)}:
            return now.tzinfo
        if words == "cst" and now.tzinfo.key.startswith("America/"):
            zones = zones[:1]
    if len(zones) > 1:
        raise either(*(f"{place} time" for place, zone in _PLACES.items() if zone in zones))
    return ZoneInfo(zones[0])
