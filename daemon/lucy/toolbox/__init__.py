"""Finding tools and running them."""
