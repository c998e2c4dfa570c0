"""Every model imported from genai-prices, priced by both at several dates and sizes."""

from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import product

import genai_prices

import catalogue
from runtally.pricing import Engine
from runtally.pricing.files import bundled
from runtally.records import Call, Usage

DATES = [
    datetime(*when, tzinfo=UTC)
    for when in [
        (2025, 3, 4, 12),
        (2026, 3, 1, 2),
        (2026, 9, 1, 12),
        (2026, 10, 24, 7),
        (2026, 12, 15, 12),
        (2027, 3, 2, 12),
    ]
]
SIZES = [1000, 150_000, 200_000, 300_000]
CONTEXTS = {
    "batch": {"processing": "batch"},
    "flex": {"service_tier": "flex"},
    "priority": {"service_tier": "priority"},
}

# Each disagreement: the cards, the cases that it may touch, and why we differ.
DISAGREEMENTS = []


def comparisons():
    book = bundled()
    engine = Engine(book)
    for provider, model, key in catalogue.models():
        platform, _, name = key.partition("/")
        if platform == "google" and not name.startswith("gemini"):
            platform = "vertex"
        if platform == "bedrock":
            name = ("global." if model.id.startswith("global.") else "") + name
        if book.find(platform, name).key is None:
            continue
        for at, size, tier in product(DATES, SIZES, [None, *CONTEXTS]):
            context = CONTEXTS.get(tier)
            # For a tier that it does not know, genai-prices silently gives the standard rates.
            if context and model.get_prices(at, context) == model.get_prices(at):
                continue
            rates = model.get_prices(at)
            read, written = (size // 2 if rates.cache_read_mtok else 0), (size // 10 if rates.cache_write_mtok else 0)
            output = 500 if rates.output_mtok else 0
            usage = genai_prices.Usage(
                input_tokens=size, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written
            )
            theirs = model.get_prices(at, context).calc_price(usage)["total_price"]
            call = Call(provider=platform, model=name, usage=Usage(size, output, read, written), service_tier=tier)
            yield f"{platform}/{name}", at, size, tier, engine.charge(call, at.timestamp()).usd, theirs


def test_every_disagreement_is_explained():
    unexplained, used, compared = [], set(), set()
    for key, at, size, tier, ours, theirs in comparisons():
        compared.add(key)
        if ours != theirs:
            reasons = {
                why
                for cards, case, why in DISAGREEMENTS
                if any(fnmatchcase(key, p) for p in cards) and case(at, size, tier, ours)
            }
            used |= reasons
            unexplained += [] if reasons else [f"{key} {at:%Y-%m-%d} {size} {tier}: {ours} against {theirs}"]
    assert unexplained == []
    assert used == {why for _, _, why in DISAGREEMENTS}
    assert len(compared) > 350
