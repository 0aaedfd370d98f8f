"""The SQLite files: connections, migrations, and the queries of each table."""
