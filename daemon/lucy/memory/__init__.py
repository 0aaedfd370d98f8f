"""What an agent remembers, and how it is found again."""
