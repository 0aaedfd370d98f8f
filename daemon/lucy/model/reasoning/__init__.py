"""What a model thinks before it answers: asking for it, sending it back, and hiding it."""
