"""What one model's calls are charged. A provider's word is checked against Lucy's own count."""

from dataclasses import astuple, replace

from lucy.model.messages import Usage
from lucy.model.profile import Prices
from lucy.store.sqlite.ledger import Charge, Ledger

FREE = Prices(0, 0, 0)
HIGHEST = Prices(15e-6, 15e-6, 75e-6)  # what a model may cost until its first answer
# Prices are worked out from a reply's cost as if a cached token cost this share of a fresh one,
# and a written one up to this many times as much.
CACHED_SHARE, WRITTEN_FACTOR = 0.1, 8
AGREEMENT = 0.98  # Lucy's count includes a guess at each message's framing
FEWEST_TOKENS = 1000  # or a fee for each request would make a tiny call's tokens look dear


class Pricing:
    def __init__(self, model: str, listed: Prices, *, hosted: bool) -> None:
        self.model = model
        self.hosted = hosted
        self._listed = self._prices = listed
        self._answered = False
        self._learned = False  # by a reply, today
        self._day = ""

    def begin(self, day: str, ledger: Ledger) -> None:
        """What replies taught lasts a day, so that one absurd cost cannot bar a model for good."""
        if day == self._day:
            return
        self._day, self._prices = day, self._listed
        self._answered = self._learned = False
        if self._listed == FREE:  # what it cost before a restart, overstated by calls that failed
            self._prices = _implied(ledger.of_model(day, self.model))

    def worst(self, most: Usage) -> Charge:
        return self._prices.charge(most.prompt, most.completion)

    def unpriced(self, most: Usage) -> float:
        """The dollars that a call might cost, while nothing says what this model charges."""
        unknown = self.hosted and self._prices == FREE and not self._answered
        return HIGHEST.charge(most.prompt, most.completion).usd if unknown else 0

    def settle(self, most: Usage, counted: Usage, reported: Usage) -> Charge:
        """The charge for an answer, from Lucy's count of it and the provider's."""
        self._answered = True
        is_credible = reported.prompt * 2 >= counted.prompt
        agrees = reported.prompt >= counted.prompt * AGREEMENT
        prompt = reported.prompt if agrees else counted.prompt if is_credible else most.prompt
        completion = max(reported.completion, counted.completion)
        cached = min(reported.cached, reported.prompt) if is_credible else 0
        as_cached = cached * prompt // max(reported.prompt, 1)  # the same share of a larger count
        prices = self._listed if is_credible and reported.usd is not None else self._prices
        expected = prices.charge(prompt, completion, as_cached)
        charge = replace(expected, usd=max(expected.usd, reported.usd or 0))
        if charge.usd > expected.usd * 1.01:
            known = self._prices if self._learned else self._listed
            self._prices = Prices(*map(max, astuple(known), astuple(_implied(charge))))
            self._learned = True
        return replace(charge, cached=cached)


def _implied(charge: Charge) -> Prices:
    tokens = charge.tokens - charge.cached * (1 - CACHED_SHARE)
    rate = charge.usd / max(tokens, FEWEST_TOKENS)
    return Prices(rate, rate * CACHED_SHARE, rate * WRITTEN_FACTOR)
