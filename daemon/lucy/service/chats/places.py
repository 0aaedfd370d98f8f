"""Where the owner last spoke. A group never counts."""

from contextlib import suppress

from lucy.errors import StorageError
from lucy.messages import Address
from lucy.service.chats.people import ChatPeople
from lucy.store.sqlite.chats import Place
from lucy.store.sqlite.home import HomeStore

TERMINAL = ""  # as a chat: the socket, the web page or /v1


class OwnerPlaces:
    def __init__(self, people: ChatPeople, store: HomeStore) -> None:
        self._people = people
        self._rows = store.chats
        self._places = self._rows.places()

    def note(self, chat: str = TERMINAL, address: Address | None = None) -> None:
        if chat == TERMINAL and not self._in_chats():
            return
        route, latest = vars(address) if address else {}, next(iter(self._places), None)
        if not latest or (latest.chat, latest.route) != (chat, route):
            rank = latest.rank + 1 if latest else 0
            place = Place(chat=chat, person=route.get("person", ""), route=route, rank=rank)
            self._places = [place, *self._without(chat, place.person)]
            with suppress(StorageError):  # it is no reason to refuse their message
                self._rows.set_place(place)

    def drop(self, chat: str, person: str) -> None:
        """Until they speak there again."""
        self._places = self._without(chat, person)
        with suppress(StorageError):
            self._rows.drop_place(chat, person)

    def latest_chat(self) -> tuple[str, Address] | None:
        return next(((one.chat, Address(**one.route)) for one in self._in_chats()), None)

    def is_at_terminal(self) -> bool:
        places = (one for one in self._places if one.chat == TERMINAL or self._is_owners(one))
        return next((one.chat == TERMINAL for one in places), True)

    def _in_chats(self) -> list[Place]:
        return [*filter(self._is_owners, self._places)]

    def _is_owners(self, place: Place) -> bool:
        return self._people.role(place.chat, place.person) == "owner"

    def _without(self, chat: str, person: str) -> list[Place]:
        return [one for one in self._places if (one.chat, one.person) != (chat, person)]
