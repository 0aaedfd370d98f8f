"""What calls cost, and the daily caps on that."""

from lucy.model.spend.caps import Reservation, SpendCaps
from lucy.model.spend.pricing import Pricing

__all__ = ["Pricing", "Reservation", "SpendCaps"]
