"""Background work that distils what happened into memory."""
