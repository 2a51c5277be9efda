"""A shop's checkout. Its prices come from a rule that is proved before the first order is taken."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import llmol

RULE = Path(__file__).with_name("quote.jsonl")
CATALOGUE = {"kettle": {"cents": 2450, "cost": 1900}, "mug": {"cents": 600, "cost": 150}}


class Quote(NamedTuple):
    subtotal: int
    discount: int
    total: int


class Checkout:
    def __init__(self, rule: str | Path = RULE) -> None:
        """Raises `llmol.Unproved` unless Z3 verifies the rule, so a bad edit stops the shop from starting."""
        self.rule = llmol.Engine(require_proof=True).load(rule)

    def quote(self, cart: Mapping[str, int], tier: Literal["none", "silver", "gold"], coupon: int = 0) -> Quote:
        """Raises `llmol.Failed` for an order that the proof does not cover, such as a negative count."""
        lines = [CATALOGUE[item] | {"count": count} for item, count in cart.items()]
        return Quote(**self.rule.run({"lines": lines, "tier": tier, "coupon": coupon}))
