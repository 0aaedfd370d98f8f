"""Vectors, and finding the nearest among them."""
