"""Lucy's built-in tools, written against the public API as any plug-in would be."""
