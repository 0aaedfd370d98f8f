"""A small company's systems. The first six take one or two calls, and their errors say what to do.
The rest take three or four, pass ids from call to call, and only say what is wrong. The last two
jobs also need a choice from a list.

What has been done is a line in the workspace's .state, which each task's check reads.
"""

import json
import re
import zlib

from lucy import ToolContext, ToolError, tool


def _done(agent: ToolContext) -> list[str]:
    state = agent.workspace / ".state"
    return state.read_text().splitlines() if state.exists() else []


def _do(agent: ToolContext, deed: str) -> str:
    with (agent.workspace / ".state").open("a") as state:
        print(deed.lower(), file=state)
    return f"OK, {deed}."


def _issue(agent: ToolContext, form: str, thing: object) -> str:
    """An id in that form, which `_behind` turns back into the thing."""
    about = str(thing).strip().lower()
    id = form.format(100 + zlib.crc32(f"{form}{about}".encode()) % 900)
    _do(agent, f"{form} {id} is {about}")
    return id


def _behind(agent: ToolContext, form: str, id: object, noun: str) -> str:
    start = f"{form} {id} is ".lower()
    if known := [line for line in _done(agent) if line.startswith(start)]:
        return known[-1].removeprefix(start)
    raise ToolError(f"unknown {noun} {id}.")


@tool
def restart(agent: ToolContext, service: str) -> str:
    """Restart a service."""
    if f"drained {service.lower()}" not in _done(agent):
        raise ToolError(f"{service} is taking traffic. Call drain first, then restart again.")
    return _do(agent, f"restarted {service}")


@tool
def drain(agent: ToolContext, service: str) -> str:
    """Take traffic off a service."""
    return _do(agent, f"drained {service}")


@tool
def close_ticket(agent: ToolContext, ticket: int) -> str:
    """Close a support ticket."""
    if f"assigned {ticket}" not in _done(agent):
        raise ToolError(f"ticket {ticket} has no owner. Call assign first, then close it again.")
    return _do(agent, f"closed {ticket}")


@tool
def assign(agent: ToolContext, ticket: int) -> str:
    """Take ownership of a ticket."""
    return _do(agent, f"assigned {ticket}")


@tool
def refund(agent: ToolContext, order: str) -> str:
    """Refund an order."""
    if not re.fullmatch(r"ORD-\d+", order):
        raise ToolError("an order is written with its prefix, like ORD-1234.")
    return _do(agent, f"refunded {order}")


@tool
def ship(agent: ToolContext, parcel: int, country: str) -> str:
    """Ship a parcel to a country."""
    if not re.fullmatch("[A-Z]{2}", country):
        raise ToolError("country must be a two-letter code, like GB.")
    return _do(agent, f"shipped {parcel} to {country}")


@tool
def delete_volume(agent: ToolContext, volume: str, confirm: str = "") -> str:
    """Delete a disk volume."""
    if confirm != "DELETE":
        raise ToolError('call it again with confirm set to "DELETE".')
    return _do(agent, f"deleted {volume}")


@tool
def set_heating(agent: ToolContext, room: str, degrees: int) -> str:
    """Set the temperature of a room."""
    return _do(agent, f"heated {room} to {degrees}")


@tool
def move_booking(agent: ToolContext, booking: str, hold: str) -> str:
    """Move a hotel booking to another room."""
    guest, kind = _behind(agent, "BK-{}", booking, "booking"), _behind(agent, "h{}x", hold, "hold")
    return _do(agent, f"moved {guest} to a {kind}")


@tool
def find_booking(agent: ToolContext, guest: str) -> str:
    """Look up a hotel guest's booking."""
    return f"{guest} has {_issue(agent, 'BK-{}', guest)}, in room 12, for 2 nights."


@tool
def free_room(agent: ToolContext, kind: str) -> str:
    """Find a vacant room: a single, a double or a suite."""
    if kind.lower() not in ("single", "double", "suite"):
        raise ToolError(f"we have no {kind} rooms.")
    return f"Room {_issue(agent, '{}', kind)} is vacant."


@tool
def hold_room(agent: ToolContext, room: int) -> str:
    """Put a hold on a room."""
    return f"hold={_issue(agent, 'h{}x', _behind(agent, '{}', room, 'room'))} minutes=15"


@tool
def find_client(agent: ToolContext, name: str) -> str:
    """Search the client list."""
    if len(name.split()) != 1:
        raise ToolError("nothing found.")
    return json.dumps({"client_id": _issue(agent, "C{}", name), "name": name, "terms": 30})


@tool
def draft_invoice(agent: ToolContext, client_id: str, amount: int) -> str:
    """Write an invoice."""
    client = _behind(agent, "C{}", client_id, "client")
    return json.dumps({"invoice": _issue(agent, "INV-{}", f"{client} for {amount}")})


@tool
def send_invoice(agent: ToolContext, invoice: str) -> str:
    """Mail an invoice to the client."""
    about = _behind(agent, "INV-{}", invoice, "invoice")
    if f"approved {about}" not in _done(agent):
        raise ToolError(f"{invoice} is still a draft.")
    return _do(agent, f"invoiced {about}")


@tool
def approve_invoice(agent: ToolContext, invoice: str) -> str:
    """Sign off a draft."""
    return _do(agent, f"approved {_behind(agent, 'INV-{}', invoice, 'invoice')}")


@tool
def add_bonus(agent: ToolContext, employee: int, amount: int) -> str:
    """Add a bonus to an employee's pay."""
    name = _behind(agent, "7{}", employee, "employee number")
    if "opened the pay run" not in _done(agent):
        raise ToolError("the pay run is read-only.")
    return _do(agent, f"gave {name} a bonus of {amount}")


@tool
def staff_directory(agent: ToolContext, name: str) -> str:
    """Give a person's staff number."""
    return _issue(agent, "7{}", name)


@tool
def open_pay_run(agent: ToolContext) -> str:
    """Allow changes to this month's payroll."""
    return _do(agent, "opened the pay run")


@tool
def set_record(agent: ToolContext, zone: str, address: str) -> str:
    """Point a DNS zone at an IP address."""
    domain = _behind(agent, "z{}", zone, "zone id")
    return f"change={_issue(agent, 'ch{}', f'{domain} at {address}')} state=pending"


@tool
def whois(agent: ToolContext, domain: str) -> str:
    """Show the details of a domain."""
    return f"domain={domain} zone={_issue(agent, 'z{}', domain)} ttl=300"


@tool
def publish(agent: ToolContext, change: str) -> str:
    """Make a change live."""
    return _do(agent, f"pointed {_behind(agent, 'ch{}', change, 'change')}")


@tool
def write_off(agent: ToolContext, bin: str, count: int, reason: str) -> str:
    """Write off stock in the warehouse."""
    product = _behind(agent, "B{}", bin, "bin")
    if reason not in ("DMG", "EXP", "LOST"):
        raise ToolError(f"{reason} is not a reason code (DMG, EXP, LOST).")
    return _do(agent, f"wrote off {count} {product}")


@tool
def find_product(agent: ToolContext, name: str) -> str:
    """Search the catalogue."""
    return f"1 match: {name} ({_issue(agent, 'SKU{}', name.lower().removesuffix('s'))})"


@tool
def locate(agent: ToolContext, sku: str) -> str:
    """Say where a product is kept."""
    return f"Kept in bin {_issue(agent, 'B{}', _behind(agent, 'SKU{}', sku, 'SKU'))}, aisle 4."


@tool
def book_desk(agent: ToolContext, desk: str, badge: str) -> str:
    """Book a desk for a day."""
    where, name = _behind(agent, "D{}", desk, "desk"), _behind(agent, "{}@hq", badge, "badge")
    return _do(agent, f"seated {name} at the {where}")


@tool
def free_desks(agent: ToolContext, day: str) -> str:
    """List the desks that are free on a weekday."""
    places = sorted(("window", "kitchen", "corner", "door"), key=lambda one: one[len(day) % 4])
    return "\n".join(f"{_issue(agent, 'D{}', f'{one} on {day}')} | by the {one}" for one in places)


@tool
def badge_of(agent: ToolContext, person: str) -> str:
    """Look up someone's badge."""
    return f"Badge: {_issue(agent, '{}@hq', person)}"


@tool
def price_list(agent: ToolContext, drink: str) -> str:
    """Show the sizes in which the cafe sells a drink."""
    sizes = ("small", "medium", "large")
    items = [{"item": _issue(agent, "{}", f"{one} {drink}"), "size": one} for one in sizes]
    return json.dumps({"drink": drink, "items": items})


@tool
def set_price(agent: ToolContext, item: int, cents: int) -> str:
    """Change the price of an item in the cafe."""
    about = f"{_behind(agent, '{}', item, 'item')} at {cents}"
    return json.dumps({"revision": _issue(agent, "r{}", about), "live": False})


@tool
def sync_tills(agent: ToolContext, revision: str) -> str:
    """Send a revision to the tills."""
    _do(agent, f"priced {_behind(agent, 'r{}', revision, 'revision')}")
    return json.dumps({"revision": revision, "live": True})
