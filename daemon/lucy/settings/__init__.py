"""Settings: `sources` reads them, cheaply enough for a client; `schema` checks them."""
