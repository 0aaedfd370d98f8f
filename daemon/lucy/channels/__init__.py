"""Ways in: each turns its protocol into calls on the service."""
