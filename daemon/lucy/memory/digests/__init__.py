"""Dated digests of each day, week and month.

A digest is a record of dated lines. It is found by its dates and is in no index, so it never
competes with the messages that it was made from.
"""
