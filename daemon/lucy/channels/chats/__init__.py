"""Chat services. Each has a thin adapter here, which implements the protocol in chat.py."""
