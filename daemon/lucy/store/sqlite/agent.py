"""An agent's SQLite file, table by table."""

from pathlib import Path

from sqlmodel import select

from lucy.store.rows import State
from lucy.store.sqlite import MIGRATIONS
from lucy.store.sqlite.approvals import Approvals
from lucy.store.sqlite.blocks import Blocks, Changes
from lucy.store.sqlite.browsing import Browsing
from lucy.store.sqlite.calls import Calls
from lucy.store.sqlite.chunks import Chunks
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.digests import Digests
from lucy.store.sqlite.erasure import Erasure
from lucy.store.sqlite.facts import Facts
from lucy.store.sqlite.files import Files
from lucy.store.sqlite.handovers import HandoverRows
from lucy.store.sqlite.inbox import Inbox
from lucy.store.sqlite.lessons import Episodes, Lessons, Progress
from lucy.store.sqlite.outbox import OutboxRows
from lucy.store.sqlite.records import Records
from lucy.store.sqlite.schedules import Schedules
from lucy.store.sqlite.skills import SkillRows
from lucy.store.sqlite.tasks import TaskRows
from lucy.store.sqlite.tombstones import Tombstones
from lucy.store.sqlite.transcript import Transcript
from lucy.store.sqlite.transfer import Transfer
from lucy.store.sqlite.web import WebTexts
from lucy.store.sqlite.window import Window

_STATE = select(State)


class AgentStore:
    def __init__(self, folder: Path) -> None:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        self.folder = folder
        self.database = Database(folder / "agent.db", MIGRATIONS / "agent")
        self.transaction = self.database.transaction
        self.inbox = Inbox(self.database)
        self.outbox = OutboxRows(self.database)
        self.files = Files(self.database)
        self.records = Records(self.database)
        self.browsing = Browsing(self.database)
        self.calls = Calls(self.database)
        self.transcript = Transcript(self.database)
        self.window = Window(self.database)
        self.blocks = Blocks(self.database)
        self.changes = Changes(self.database)
        self.schedules = Schedules(self.database)
        self.tasks = TaskRows(self.database)
        self.episodes = Episodes(self.database)
        self.lessons = Lessons(self.database)
        self.progress = Progress(self.database)
        self.facts = Facts(self.database)
        self.digests = Digests(self.database)
        self.approvals = Approvals(self.database)
        self.handovers = HandoverRows(self.database)
        self.skills = SkillRows(self.database)
        self.tombstones = Tombstones(self.database)
        self.web = WebTexts(self.database)
        self.chunks = Chunks(self.database)
        self.erasure = Erasure(self.database)
        self.transfer = Transfer(self.database)

    def state(self) -> State:
        return self.database.one(_STATE)

    def set_state(self, **values: object) -> None:
        self.database.update(State, 1, **values)

    async def aclose(self) -> None:
        await self.database.aclose()

    def close(self) -> None:
        self.database.close()
