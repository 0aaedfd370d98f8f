"""Files that come with a message: reading them, showing them to the model, and pictures."""
