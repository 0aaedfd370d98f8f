"""Forgetting: plan what goes, erase it in one commit, scrub the files, then check the bytes."""
