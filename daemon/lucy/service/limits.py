"""The most characters that any channel takes in."""

LONGEST_TEXT = 2_000_000
LONGEST_LABEL = 1000
