"""The SQLite files: connections, migrations, and the queries of each table."""

from pathlib import Path

MIGRATIONS = Path(__file__).parent / "migrations"
