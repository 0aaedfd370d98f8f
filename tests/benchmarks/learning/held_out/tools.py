"""Six unrelated systems. Each deed is a line in the workspace's .state, which the checks read."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable

from lucy import ToolContext, ToolError, tool


def _log(agent: ToolContext, start: str = "") -> list[str]:
    """The rest of each recorded line that begins with `start`."""
    state = agent.workspace / ".state"
    lines = state.read_text(encoding="utf-8").splitlines() if state.exists() else []
    return [line.removeprefix(start) for line in lines if line.startswith(start)]


def _note(agent: ToolContext, deed: str) -> None:
    with (agent.workspace / ".state").open("a", encoding="utf-8") as state:
        print(deed, file=state)


def _ids(form: str, low: int, high: int) -> Callable[[str], str]:
    """A function that gives each name a stable id in that form."""

    def make(name: str) -> str:
        digest = hashlib.sha256(f"{form}{name}".encode()).hexdigest()
        return form.format(low + int(digest, 16) % (high - low))

    return make


def _resolve(given: object, id_of: Callable[[str], str], names: Iterable[str], error: str) -> str:
    """The name whose id was given."""
    for name in names:
        if id_of(name).lower() == str(given).strip().lstrip("#").lower():
            return name
    raise ToolError(error)


def _terms(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"['’]s\b", "", text.lower()))
    return {word.removesuffix("s") for word in words} - {"the", "a", "of", "and", "for", "in", ""}


def _closest(query: str, names: Iterable[str], error: str) -> list[str]:
    """The names that share the most words with the query."""
    scores = {name: len(_terms(query) & _terms(name)) for name in names}
    best = max(scores.values())
    if not best:
        raise ToolError(error)
    return [name for name, score in scores.items() if score == best]


# A family's photo server. Ids are only passed along, and the docstrings say which.

ALBUMS = {
    "Lisbon trip": 214,
    "Graduation day": 58,
    "Kitchen renovation": 91,
    "Ski week": 167,
    "Puppy's first year": 340,
    "Harvest fair": 44,
    "Silver wedding": 126,
    "School play": 37,
}
CONTACTS = [
    "Aunt Rosalind",
    "Kwame Boateng",
    "Marta Zielinska",
    "Uncle Teddy",
    "Joaquin Vidal",
    "Bridget Kavanagh",
    "Grandpa Ivo",
    "Saoirse Quill",
    "Anil Kapadia",
]
_album = _ids("alb_{:x}", 0x10000, 0xFFFFF)
_link = _ids("sh_{:x}", 0x100000, 0xFFFFFF)
_contact = _ids("u{}", 1000, 9999)


@tool
def search_albums(query: str) -> str:
    """Search the family photo albums by title. Gives album ids."""
    found = _closest(query, ALBUMS, f"No album title matches '{query}'.")
    albums = [{"albumId": _album(name), "title": name, "photos": ALBUMS[name]} for name in found]
    return json.dumps({"albums": albums})


@tool
def create_share_link(agent: ToolContext, album_id: str) -> str:
    """Make a view-only link to a photo album, given its album id. Gives a link id."""
    name = _resolve(album_id, _album, ALBUMS, f"Album '{album_id}' not found.")
    _note(agent, f"linked {name}")
    return json.dumps({"linkId": _link(name), "album": name, "sentTo": []})


@tool
def address_book(person: str) -> str:
    """Get the contact id of a friend or relative from their name."""
    found = _closest(person, CONTACTS, f"'{person}' is not in the address book.")
    return "\n".join(f"{who} (contact id {_contact(who)})" for who in found)


@tool
def text_link(agent: ToolContext, link_id: str, contact_id: str) -> str:
    """Text a photo album's share link to one contact, given the link id and the contact id."""
    name = _resolve(link_id, _link, _log(agent, "linked "), f"Share link '{link_id}' not found.")
    who = _resolve(contact_id, _contact, CONTACTS, f"Contact id '{contact_id}' not found.")
    _note(agent, f"texted {name} to {who}")
    return json.dumps({"delivered": True, "album": name, "to": who})


# A bicycle repair shop. A part is bought from one of several offers, and some are sold out.

REPAIRS = {
    "Hugo Lemaire": "green tourer",
    "Thandi Mokoena": "red road bike",
    "Walt Perkins": "black commuter",
    "Esme Fairley": "folding bike",
    "Ravi Chandran": "blue hardtail",
    "Lotte Jansen": "cargo bike",
    "Declan Moss": "grey gravel bike",
}
WHOLESALERS = ["Velotrade", "Cogworks", "Spokehouse"]
# The price and the days to deliver at each wholesaler. None is sold out.
PARTS = {
    "cassette": [(29, None), (46, 2), (38, 6)],
    "derailleur": [(54, 7), (71, 1), (62, 4)],
    "chain": [(17, 5), (26, 2), (12, None)],
    "saddle": [(48, 2), (33, 6), (41, 4)],
    "headset": [(27, 8), (31, None), (39, 3)],
    "kickstand": [(22, 3), (11, None), (16, 5)],
    "crankset": [(95, 2), (78, 9), (84, 5)],
}
OFFERS = {
    f"{part} from {seller}": terms
    for part, offers in PARTS.items()
    for seller, terms in zip(WHOLESALERS, offers, strict=True)
}
_job = _ids("WO-{}", 2000, 2999)
_offer = _ids("q{}", 10000, 99999)


@tool
def repair_jobs(customer: str) -> str:
    """Show a customer's bike repair job."""
    found = _closest(customer, REPAIRS, f"Nothing on the stands for {customer}.")
    return "\n".join(f"Job {_job(who)}: {who}'s {REPAIRS[who]}, awaiting parts." for who in found)


@tool
def wholesaler_quotes(part: str) -> str:
    """Compare what the wholesalers offer for a bike part."""
    found = _closest(part, PARTS, f"Nobody quotes for {part}.")
    rows = ["| quote | item | price | delivery |", "|---|---|---|---|"]
    for offer, (price, days) in OFFERS.items():
        if offer.split()[0] in found:
            delivery = "sold out" if days is None else f"{days} day{'s' * (days > 1)}"
            rows.append(f"| {_offer(offer)} | {offer} | ${price} | {delivery} |")
    return "\n".join(rows)


@tool
def buy_part(agent: ToolContext, quote: str, job: str) -> str:
    """Buy a quoted bike part for a repair job."""
    offer = _resolve(quote, _offer, OFFERS, f"Can't buy: {quote} isn't a current quote.")
    who = _resolve(job, _job, REPAIRS, f"Can't buy: {job} isn't an open job number.")
    price, days = OFFERS[offer]
    if days is None:
        raise ToolError("Can't buy: that wholesaler has none left.")
    if f"{offer} for {who}" in _log(agent, "bought "):
        return f"That {offer} is already on its way for {_job(who)}."
    _note(agent, f"bought {offer} for {who}")
    return f"Bought one {offer} at ${price} for {_job(who)}."


# A garden's irrigation. No water flows until the pump is primed.

VALVES = {
    "front lawn": "A1",
    "rose border": "A2",
    "herb spiral": "A4",
    "tomatoes": "B1",
    "strawberries": "B3",
    "runner beans": "B4",
    "orchard": "C2",
    "back lawn": "C3",
    "new hedge": "C5",
}


@tool
def sprinkler_map(agent: ToolContext) -> str:
    """Which valve waters which part of the garden."""
    return "\n".join(
        f"{place}: valve {valve}" + (" (running)" if _log(agent, f"watered {place} ") else "")
        for place, valve in VALVES.items()
    )


@tool
def irrigate(agent: ToolContext, valve: str, minutes: int) -> str:
    """Open a garden valve for a while. It shuts by itself."""
    given = str(valve).lower().removeprefix("valve")
    place = _resolve(given, VALVES.__getitem__, VALVES, f"ERR bad valve '{valve}'")
    if not 1 <= minutes <= 180:
        raise ToolError("ERR run time out of range (1..180)")
    if "pump" not in _log(agent, "primed "):
        raise ToolError("ERR no pressure in the line, valve stayed shut")
    _note(agent, f"watered {place} for {minutes:g}")
    return f"OK {VALVES[place]} open, shuts in {minutes:g} min"


@tool
def prime_pump(agent: ToolContext) -> str:
    """Prime the well pump."""
    _note(agent, "primed pump")
    return "OK pump 2.8 bar, all valves shut" if not _log(agent, "watered ") else "OK pump 2.8 bar"


# A marina. Shore power is billed by the units used since the meter was last read.

# Each boat's berth and the reading that it was last billed up to.
BOATS = {
    "Kittiwake": ("North 4", 1200),
    "Storm Petrel": ("North 9", 3450),
    "Morning Star": ("South 2", 820),
    "Halcyon": ("South 7", 2100),
    "Blue Heron": ("East 1", 5630),
    "Tern Again": ("East 6", 940),
    "Wanderlust": ("West 3", 4015),
}
_account = _ids("{}-M", 100, 999)
_meter = _ids("EM.{}", 1000, 9999)


@tool
def berth_record(boat: str) -> str:
    """Look up a boat that is moored at the marina."""
    return "\n\n".join(
        f"boat = {name}\nberth = {BOATS[name][0]}\n"
        f"account = {_account(name)}\nmeter = {_meter(name)}"
        for name in _closest(boat, BOATS, f"no boat named {boat} is berthed here")
    )


@tool
def meter_history(agent: ToolContext, meter: str) -> str:
    """Show how far a berth's electricity meter has been billed."""
    name = _resolve(meter, _meter, BOATS, f"{meter} is not one of our meters")
    reading = BOATS[name][1] + sum(int(units) for units in _log(agent, f"billed {name} "))
    return f"meter = {_meter(name)}\nlast_billed_reading = {reading}\nunit = kWh"


@tool
def bill_shore_power(agent: ToolContext, account: str, kwh_used: int) -> str:
    """Bill a boat's account for the electricity it has used since its last bill."""
    name = _resolve(account, _account, BOATS, f"{account} is not a mooring account")
    if billed := _log(agent, f"billed {name} "):
        raise ToolError(f"this account has already been billed today, for {billed[0]} kWh")
    if kwh_used <= 0:
        raise ToolError("kwh_used must be above zero")
    if kwh_used > 500:
        raise ToolError(f"{kwh_used} kWh is more than a berth can draw between two bills")
    _note(agent, f"billed {name} {kwh_used:g}")
    return f"posted = yes\nboat = {name}\nkwh = {kwh_used}\namount = {kwh_used * 0.3:.2f}"


# A milk round. Weekdays are numbers, and products have codes.

HOUSEHOLDS = {
    "Pemberton": "3 Mill Lane",
    "Achterberg": "18 Quarry Road",
    "Nakamura": "7 Glebe Close",
    "Odunsi": "42 Station Street",
    "Fitzgerald": "9 Tanners Row",
    "Szabo": "25 Church Walk",
    "Llewellyn": "11 Ferry Hill",
}
DAIRY = {
    "whole milk": ("WM1", "pint", "0.85"),
    "skimmed milk": ("SK1", "pint", "0.85"),
    "oat milk": ("OT2", "carton", "1.90"),
    "double cream": ("DC3", "pot", "1.60"),
    "salted butter": ("BT5", "block", "2.40"),
    "eggs": ("EG6", "box", "1.75"),
    "plain yoghurt": ("YG4", "tub", "1.30"),
    "orange juice": ("OJ7", "bottle", "1.50"),
}
WEEK = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_drop = _ids("{}", 3000, 9999)


@tool
def round_book(surname: str) -> str:
    """Find a household on the milk round."""
    found = _closest(surname, HOUSEHOLDS, f"Sorry, {surname} is not on the round.")
    rows = [f"{_drop(name)},{name},{HOUSEHOLDS[name]}" for name in found]
    return "\n".join(["drop_no,household,address", *rows])


@tool
def dairy_prices(item: str) -> str:
    """Search the milk round's price list."""
    found = _closest(item, DAIRY, f"Sorry, no {item}. We carry {', '.join(DAIRY)}.")
    rows = [",".join([DAIRY[name][0], name, *DAIRY[name][1:]]) for name in found]
    return "\n".join(["code,item,sold_by,price", *rows])


@tool
def add_weekly_delivery(
    agent: ToolContext, drop_no: int, code: str, quantity: int, day: str
) -> str:
    """Add an item to what a household gets from the milk round on one day of every week."""
    name = _resolve(drop_no, _drop, HOUSEHOLDS, f"Sorry, there is no drop number {drop_no}.")
    item = _resolve(code, lambda item: DAIRY[item][0], DAIRY, f"Sorry, {code} is not an item code.")
    if not re.fullmatch("[1-7]", str(day).strip()):
        raise ToolError(f"Sorry, '{day}' is not a round day. Days run from 1 (Mon) to 7 (Sun).")
    if not 1 <= quantity <= 24:
        raise ToolError("Sorry, a crate holds between 1 and 24.")
    weekday = WEEK[int(day) - 1]
    _note(agent, f"delivering {quantity:g} {item} to {name} on {weekday}")
    return f"The {name} household now gets {quantity:g} x {item} every {weekday}."


# A room of 3D printers. A model is sliced for one printer, whose plate may hold the last print.

MODELS = [
    "cable clip",
    "phone stand",
    "drawer knob",
    "hose adapter",
    "chess rook",
    "camera mount",
    "door wedge",
]
PRINTERS = {
    "mk4-left": ("PLA", "offline"),
    "mk4-right": ("PETG", "finished"),
    "ender-2": ("PLA", "idle"),
    "voron-1": ("ABS", "finished"),
    "mini-3": ("TPU", "idle"),
}
_model = _ids("m/{}", 100, 999)
_gcode = _ids("{:x}.gcode", 0x1000, 0xFFFF)


def _printer(given: str) -> str:
    return _resolve(given, str, PRINTERS, f"[error] unknown printer: {given}")


def _status(agent: ToolContext, printer: str) -> str:
    if any(job.endswith(f" on {printer}") for job in _log(agent, "printing ")):
        return "printing"
    return "idle" if printer in _log(agent, "swept ") else PRINTERS[printer][1]


@tool
def model_shelf(name: str) -> str:
    """Search the saved 3D models."""
    found = _closest(name, MODELS, f"[error] 0 models match: {name}")
    return "\n".join(f"* {model} [id {_model(model)}]" for model in found)


@tool
def printer_fleet(agent: ToolContext) -> str:
    """List the 3D printers and the filament that each has loaded."""
    rows = [f"{name:<11}{PRINTERS[name][0]:<10}{_status(agent, name)}" for name in PRINTERS]
    return "\n".join(["PRINTER    FILAMENT  STATUS", *rows])


@tool
def slice_model(agent: ToolContext, model_id: str, printer: str) -> str:
    """Turn a 3D model into a gcode file for one printer."""
    model = _resolve(model_id, _model, MODELS, f"[error] unknown model id: {model_id}")
    printer = _printer(printer)
    job = f"{model} in {PRINTERS[printer][0]} on {printer}"
    _note(agent, f"sliced {job}")
    return f"[ok] wrote {_gcode(job)} ({job}), not started"


@tool
def sweep_plate(agent: ToolContext, printer: str) -> str:
    """Push whatever is on a 3D printer's build plate into the parts bin."""
    printer = _printer(printer)
    if (status := _status(agent, printer)) in ("offline", "printing"):
        raise ToolError(f"[error] {printer} is {status}")
    _note(agent, f"swept {printer}")
    return f"[ok] {printer} is idle, plate empty"


@tool
def run_gcode(agent: ToolContext, file: str) -> str:
    """Start a 3D print from a gcode file."""
    job = _resolve(file, _gcode, _log(agent, "sliced "), f"[error] no such gcode file: {file}")
    printer = job.split()[-1]
    status = _status(agent, printer)
    if status == "finished":
        raise ToolError(f"[error] {printer} still has its last print in the way")
    if status != "idle":
        raise ToolError(f"[error] {printer} is {status}")
    _note(agent, f"printing {job}")
    return f"[ok] printing {job}"
