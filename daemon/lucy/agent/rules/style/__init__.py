"""Rules on the form of a reply. A small model overlooks them, so the daemon carries them out."""
