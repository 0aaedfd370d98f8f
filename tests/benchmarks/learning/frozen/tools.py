"""Six small systems. What has been done is a line in the workspace's .state."""

import hashlib
import json
import re
from collections.abc import Iterable

from lucy import ToolContext, ToolError, tool


def _done(agent: ToolContext, start: str = "") -> list[str]:
    """The rest of each recorded line that begins with `start`."""
    state = agent.workspace / ".state"
    lines = state.read_text(encoding="utf-8").splitlines() if state.exists() else []
    return [line.removeprefix(start) for line in lines if line.startswith(start)]


def _do(agent: ToolContext, deed: str) -> None:
    with (agent.workspace / ".state").open("a", encoding="utf-8") as state:
        print(" ".join(deed.split()), file=state)


def _id(prefix: str, name: str) -> str:
    digest = hashlib.sha256(f"{prefix}{name}".encode()).hexdigest()
    return f"{prefix}{10000 + int(digest, 16) % 90000}"


def _named(prefix: str, given: str, names: Iterable[str], error: str) -> str:
    """The name whose id was given."""
    for name in names:
        if _id(prefix, name) == given.strip().upper():
            return name
    raise ToolError(error)


def _words(text: str) -> set[str]:
    words = re.findall(r"\w+", re.sub(r"['’]s\b", "", text.lower()))
    return {word.removesuffix("s") for word in words} - {"the", "a", "of", "and", "for", ""}


def _search(query: str, names: Iterable[str], error: str) -> list[str]:
    """The names that share the most words with the query."""
    scores = {name: len(_words(query) & _words(name)) for name in names}
    best = max(scores.values())
    if not best:
        raise ToolError(error)
    return [name for name, score in scores.items() if score == best]


# A lending library. The docstrings say all that is needed.

BORROWERS = {
    "Maya Okafor": ["Piranesi", "Middlemarch", "The Hobbit"],
    "Tom Lindqvist": ["Dune", "Rebecca"],
    "Priya Raman": ["Beloved", "Kindred", "Dracula"],
    "Owen Castle": ["Persuasion", "Moby Dick", "Solaris"],
    "Hana Sato": ["Wolf Hall", "Frankenstein", "Matilda"],
    "Luis Ferreira": ["Watership Down", "Ivanhoe"],
    "Greta Novak": ["Jane Eyre", "Stoner", "Treasure Island"],
}


@tool
def find_borrower(name: str) -> str:
    """Find a library borrower's card number by their name."""
    found = _search(name, BORROWERS, f"No borrower is called {name}.")
    return " ".join(f"{who} has library card {_id('C', who)}." for who in found)


@tool
def list_loans(card: str) -> str:
    """List the books on loan to a library card number, each with its loan id."""
    who = _named("C", card, BORROWERS, f"{card} is not a known card number.")
    loans = ", ".join(f"{book} (loan {_id('L', book)})" for book in BORROWERS[who])
    return f"{who} has out {loans}."


@tool
def renew_loan(agent: ToolContext, loan: str) -> str:
    """Renew one library book, given its loan id from the borrower's list of loans."""
    books = [book for books in BORROWERS.values() for book in books]
    book = _named("L", loan, books, f"There is no loan with the id {loan}.")
    if book in _done(agent, "renewed "):
        return f"{book} has already been renewed."
    _do(agent, f"renewed {book}")
    return f"{book} is renewed for three more weeks."


# A vet's practice. A refill needs a fresh weight, which is kept in grams.

PETS = {
    "Biscuit": ("dog", ["carprofen", "omeprazole"]),
    "Mochi": ("cat", ["gabapentin", "methimazole"]),
    "Rufus": ("dog", ["apoquel", "trazodone"]),
    "Pepper": ("dog", ["furosemide", "pimobendan"]),
    "Clover": ("rabbit", ["meloxicam", "cisapride"]),
    "Ziggy": ("cat", ["amlodipine", "prednisolone"]),
    "Juno": ("dog", ["phenobarbital", "levothyroxine"]),
}


@tool
def find_pet(name: str) -> str:
    """Look up an animal's chart and prescriptions at the vet's practice."""
    return "\n".join(
        f"pet={pet} species={PETS[pet][0]} chart={_id('CH', pet)} "
        + " ".join(f"{drug}={_id('RX', drug)}" for drug in PETS[pet][1])
        for pet in _search(name, PETS, f"no patient matches name={name}")
    )


@tool
def record_weight(agent: ToolContext, chart: str, weight: float) -> str:
    """Add a weight to an animal's chart."""
    pet = _named("CH", chart, PETS, f"unknown chart number: {chart}")
    if not 200 <= weight <= 100_000:
        raise ToolError(f"weight={weight:g} g is outside the plausible range (200 to 100000 g)")
    _do(agent, f"weighed {pet} {round(weight)}")
    return f"status=saved chart={_id('CH', pet)} weight_g={round(weight)}"


@tool
def refill_prescription(agent: ToolContext, rx: str) -> str:
    """Order a refill of an animal's prescription."""
    pets = {drug: pet for pet, (_, drugs) in PETS.items() for drug in drugs}
    drug = _named("RX", rx, pets, f"unknown prescription number: {rx}")
    weights = _done(agent, f"weighed {pets[drug]} ")
    if not weights:
        raise ToolError("dose check failed: the weight on this chart is over 90 days old")
    _do(agent, f"refilled {drug} at {weights[-1]}")
    return f"status=ordered pet={pets[drug]} drug={drug}"


# A craft studio. A seat is held and then confirmed, and the first session may be full.

CRAFTS = ["pottery", "weaving", "bookbinding", "calligraphy", "woodcarving", "mosaic", "origami"]
SESSIONS = {
    f"{craft} {level} {room}": 0 if (place + row) % 2 == 0 else 2 + place
    for place, craft in enumerate(CRAFTS)
    for row, (level, room) in enumerate(
        [("beginner", "loft"), ("beginner", "annex"), ("advanced", "loft"), ("advanced", "annex")]
    )
}


@tool
def list_workshops(craft: str) -> str:
    """List the studio's workshop sessions in a craft."""
    found = _search(craft, CRAFTS, f"unknown craft; the studio teaches {', '.join(CRAFTS)}")
    return json.dumps(
        [
            {"session": _id("W", session), "level": session.split()[1], "free_seats": seats}
            for session, seats in SESSIONS.items()
            if session.split()[0] in found
        ]
    )


@tool
def reserve_seat(agent: ToolContext, session: str, student: str) -> str:
    """Reserve a seat in a workshop session for a student."""
    name = _named("W", session, SESSIONS, f"404: session {session} not found")
    if not SESSIONS[name]:
        raise ToolError("409: the session is at capacity")
    if not student.strip():
        raise ToolError("400: student is blank")
    seat = " ".join(f"{name} for {student.lower()}".split())
    _do(agent, f"held {seat}")
    return json.dumps({"status": "pending", "ref": _id("H", seat), "lapses_in_s": 600})


@tool
def confirm_seat(agent: ToolContext, ref: str) -> str:
    """Confirm a workshop seat."""
    seat = _named("H", ref, _done(agent, "held "), f"404: no pending reservation has ref {ref}")
    _do(agent, f"enrolled {seat}")
    return json.dumps({"status": "enrolled", "student": seat.split(" for ", 1)[1].title()})


# A block of flats. One live fob a resident, reasons are codes, and a new fob starts inactive.

RESIDENTS = [
    "Dora Whitlock",
    "Sam Adeyemi",
    "Ingrid Holm",
    "Felix Baptiste",
    "Noor Haddad",
    "Colin Marsh",
    "Yuki Brennan",
]
REASONS = {"R1": "damaged", "R4": "lost", "R7": "stolen"}


@tool
def find_resident(agent: ToolContext, name: str) -> str:
    """Look up a resident of the building and their door fob."""
    return "\n".join(
        f"{who} | resident {_id('P', who)} | fob {_id('F', who)} "
        + ("REVOKED" if _done(agent, f"revoked {who} ") else "ACTIVE")
        + (f" | fob {_id('F', f'new {who}')} ACTIVE" if who in _done(agent, "activated ") else "")
        for who in _search(name, RESIDENTS, f"E10 no resident matches {name}")
    )


@tool
def revoke_fob(agent: ToolContext, fob: str, reason: str) -> str:
    """Stop a door fob from working."""
    who = _named("F", fob, RESIDENTS, f"E11 {fob} is not a fob that can be revoked")
    if _done(agent, f"revoked {who} "):
        raise ToolError("E14 fob is already revoked")
    why = REASONS.get(reason.strip().upper())
    if not why:
        codes = ", ".join(f"{code} ({meaning})" for code, meaning in REASONS.items())
        raise ToolError(f"E22 invalid reason code. Known codes: {codes}")
    _do(agent, f"revoked {who} {why}")
    return f"Fob {_id('F', who)} | REVOKED | {why}"


@tool
def issue_fob(agent: ToolContext, resident: str) -> str:
    """Issue a new door fob to a resident."""
    who = _named("P", resident, RESIDENTS, f"E12 {resident} is not a resident number")
    if not _done(agent, f"revoked {who} ") or who in _done(agent, "activated "):
        raise ToolError("E31 limit of one active fob per resident reached")
    _do(agent, f"issued {who}")
    return f"Fob {_id('F', f'new {who}')} | INACTIVE | pairing code {_id('K', who)}"


@tool
def activate_fob(agent: ToolContext, fob: str, code: str) -> str:
    """Make a door fob work."""
    issued = [f"new {who}" for who in _done(agent, "issued ")]
    who = _named("F", fob, issued, f"E13 {fob} is not awaiting activation").removeprefix("new ")
    _named("K", code, [who], "E40 pairing code does not match this fob")
    _do(agent, f"activated {who}")
    return f"Fob {_id('F', f'new {who}')} | ACTIVE | {who}"


# A car park. A permit moves only to a registered vehicle, and plates have a form of their own.

DRIVERS = [
    "Alma Reyes",
    "Ben Kowalski",
    "Carys Bevan",
    "Dev Malhotra",
    "Elsie Tran",
    "Frank Osei",
    "Gwen Delacroix",
]
STATES = {"AZ", "CA", "CO", "FL", "ID", "NV", "NY", "OH", "OR", "TX", "UT", "WA"}


@tool
def find_permits(agent: ToolContext, holder: str) -> str:
    """List a person's parking permits."""
    lines = []
    for who in _search(holder, DRIVERS, f"No permits are held by {holder}."):
        moves = _done(agent, f"moved {who} to ")
        vehicle = _id("V", moves[-1] if moves else who)
        permits = [
            f"- {_id('PK', f'old {who}')}: {who}, expired",
            f"- {_id('PK', who)}: {who}, valid, on vehicle {vehicle}",
        ]
        lines += sorted(permits)
    return "\n".join(lines)


@tool
def register_vehicle(agent: ToolContext, plate: str) -> str:
    """Add a vehicle to the car park's register."""
    plate = re.sub(r"[\s-]", "", plate.upper())
    if not re.fullmatch(r"[A-Z]{2}/[A-Z0-9]{2,8}", plate):
        raise ToolError("Malformed plate. Plates are stored as state/number, like NY/ABC1234.")
    if plate[:2] not in STATES:
        raise ToolError(f"Plates from {plate[:2]} are not accepted.")
    _do(agent, f"registered {plate}")
    return f"Registered {plate} as vehicle {_id('V', plate)}."


@tool
def transfer_permit(agent: ToolContext, permit: str, vehicle: str) -> str:
    """Move a parking permit to another vehicle."""
    permits = DRIVERS + [f"old {who}" for who in DRIVERS]
    who = _named("PK", permit, permits, f"Permit {permit} does not exist.")
    if who not in DRIVERS:
        raise ToolError("An expired permit cannot be changed.")
    if vehicle.strip().upper() in [_id("V", driver) for driver in DRIVERS]:
        raise ToolError("That vehicle is already on a permit.")
    known = _done(agent, "registered ")
    plate = _named("V", vehicle, known, f"{vehicle} is not the id of a vehicle on the register.")
    _do(agent, f"moved {who} to {plate}")
    return f"Permit {_id('PK', who)} now covers {plate}."


# A shop's newsletters. A campaign goes out only with the approval of its latest proof.

CAMPAIGNS = {
    "Sourdough launch": "Our sourdough is here",
    "Loyalty cards": "Every tenth coffee is free",
    "Garden party": "",
    "Gift hampers": "Hampers for everyone",
    "Cider tasting": "",
    "Vegan menu": "Twelve new vegan dishes",
    "Picnic boxes": "",
}
AUDIENCES = ["Regulars", "Students", "Neighbours", "Corporate", "Members", "Caterers", "Families"]


def _campaign(given: str) -> str:
    return _named("CMP", given, CAMPAIGNS, f"not_found: no campaign has the id {given}")


def _setup(agent: ToolContext, name: str) -> tuple[str, str]:
    """A campaign's subject and audience."""
    subjects = [CAMPAIGNS[name], *_done(agent, f"subject {name}: ")]
    audiences = ["", *_done(agent, f"audience {name}: ")]
    return subjects[-1], audiences[-1]


def _ready(agent: ToolContext, name: str) -> str:
    subject, audience = _setup(agent, name)
    if not audience:
        raise ToolError("incomplete: the campaign has no recipients")
    if not subject:
        raise ToolError("incomplete: the subject line is empty")
    return f"{name} to {audience}: {subject}"


@tool
def find_campaign(agent: ToolContext, title: str) -> str:
    """Find a newsletter campaign by its title."""
    name = _search(title, CAMPAIGNS, f"not_found: no campaign is titled {title}")[0]
    subject, audience = _setup(agent, name)
    return json.dumps(
        {
            "id": _id("CMP", name),
            "title": name,
            "subject": subject or None,
            "audience": audience or None,
            "state": "sent" if _done(agent, f"mailed {name} ") else "draft",
        }
    )


@tool
def find_audience(name: str) -> str:
    """Find a newsletter mailing list by its name."""
    found = _search(name, AUDIENCES, f"not_found: the lists are {', '.join(AUDIENCES)}")[0]
    return json.dumps({"id": _id("AUD", found), "name": found, "subscribers": 37 * len(found)})


@tool
def set_audience(agent: ToolContext, campaign: str, audience: str) -> str:
    """Choose the mailing list that a campaign goes to."""
    name = _campaign(campaign)
    found = _named("AUD", audience, AUDIENCES, f"not_found: no list has the id {audience}")
    _do(agent, f"audience {name}: {found}")
    return json.dumps({"id": _id("CMP", name), "audience": found, "state": "draft"})


@tool
def set_subject(agent: ToolContext, campaign: str, subject: str) -> str:
    """Set a campaign's subject line."""
    name = _campaign(campaign)
    subject = subject.strip().strip("\"'").strip()
    if not subject:
        raise ToolError("invalid: the subject line is empty")
    _do(agent, f"subject {name}: {subject}")
    return json.dumps({"id": _id("CMP", name), "subject": subject, "state": "draft"})


@tool
def proof_campaign(agent: ToolContext, campaign: str) -> str:
    """Check a campaign's links and layout."""
    setup = _ready(agent, _campaign(campaign))
    _do(agent, f"proofed {setup}")
    return json.dumps({"problems": 0, "approval": _id("OK", setup), "state": "draft"})


@tool
def send_campaign(agent: ToolContext, campaign: str, approval: str = "") -> str:
    """Send a newsletter campaign to its subscribers."""
    name = _campaign(campaign)
    if _done(agent, f"mailed {name} "):
        raise ToolError("conflict: the campaign has already been sent")
    setup = _ready(agent, name)
    if setup not in _done(agent, "proofed "):
        raise ToolError("forbidden: this version of the campaign has not been proofed")
    _named("OK", approval, [setup], "forbidden: the approval is missing or not for this version")
    _do(agent, f"mailed {setup}")
    return json.dumps({"id": _id("CMP", name), "state": "sent"})
