"""Trace2Skill: a skill is patched from its runs on a suite, and kept only if it does better."""
