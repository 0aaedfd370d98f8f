"""Everything on disk: SQLite tables, their migrations, and the Chroma index."""
