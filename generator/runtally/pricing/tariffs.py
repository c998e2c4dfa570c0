"""Applies a card's rules: which rates hold for a request of some size, at some time."""

from bisect import bisect_right
from decimal import Decimal
from fnmatch import fnmatchcase

from msgspec.structs import asdict

from runtally import units
from runtally.pricing.book import PriceBook
from runtally.pricing.charge import Tariff, Unpriced
from runtally.pricing.schema import BUCKETS, Period, Rates, Terms, Tier, Variation, Window


class Plan:
    """A card as used at one service tier, speed and region. It works each tariff out once."""

    __slots__ = ("_last", "_periods", "_starts", "_tariffs", "book", "key", "region", "service_tier", "speed")

    def __init__(self, book: PriceBook, key: str, service_tier: str | None, speed: str | None, region: str | None):
        self.book, self.key, self.service_tier, self.speed, self.region = book, key, service_tier, speed, region
        history = book.prices.cards[key].history()
        self._starts = [period.span[0] for period in history]
        self._periods = [(period, period.span[1], _thresholds(period)) for period in history]
        self._tariffs: dict[tuple[int, int, int], Tariff | Unpriced] = {}
        self._last: tuple[float, float, float, float, Tariff | Unpriced] = 0, 0, 0, 0, Unpriced("rate", "")

    def tariff(self, at: float, prompt: int | None) -> Tariff | Unpriced:
        """With no `prompt`, as for a sum of calls, neither prompt tiers nor daily windows can apply."""
        # One call is usually priced like the one before.
        start, until, smallest, beyond, found = self._last
        if start <= at < until and prompt is not None and smallest <= prompt < beyond:
            return found
        index = bisect_right(self._starts, at) - 1
        period, until, thresholds = self._periods[index]
        if index < 0 or at >= until:
            return Unpriced("rate", "has no rates for that date", self.key)
        size = -1 if prompt is None else bisect_right(thresholds, prompt)
        moment = units.utc(at) if period.windows and prompt is not None else None
        window = next((window for window in period.windows if window.holds(moment)), None) if moment else None
        key = index, size, id(window)
        found = self._tariffs.get(key) or self._tariffs.setdefault(key, self._resolve(period, prompt, window))
        if prompt is not None and not period.windows:
            self._last = self._starts[index], until, thresholds[size - 1], thresholds[size], found
        return found

    def _resolve(self, period: Period, prompt: int | None, window: Window | None) -> Tariff | Unpriced:
        provider = self.book.provider(self.key.partition("/")[0])
        variations: list[tuple[str, Variation | None]] = []
        if tier_name := self.service_tier:
            offered = period.service_tiers.get(tier_name) or period.service_tiers.get(
                provider.tier_aliases.get(tier_name, "")
            )
            variations.append((f"{tier_name} tier", offered))
        if self.speed:
            variations.append((f"{self.speed} mode", period.speeds.get(self.speed)))
        if window:
            variations.append((f"{window.name}, {window.start}–{window.end} UTC", window))
        region = self.region or provider.default_region
        if region and (factor := _regional(period, region)) is not None:
            variations.append((f"region {region}" if self.region else f"{region} endpoint", Variation(times=factor)))

        rules = [name] if (name := period_name(period)) else []
        table: Terms | Variation = period
        times = Decimal(1)
        for name, variation in variations:
            if variation is None or (variation.rates and table is not period):
                return Unpriced("rate", f"has no rates for the {name}", self.key)
            table = variation if variation.rates else table
            times *= 1 if variation.times is None else variation.times
            rules.append(f"{name} rates" if variation.times is None else f"{name} ×{units.exact(variation.times)}")
        tier, standard_tier = _tier(table, prompt), _tier(period, prompt)
        if standard_tier and not tier:
            return Unpriced("rate", f"has no rates for a {standard_tier.name} at {rules[-1]}", self.key)
        if tier:
            rules.append(tier.name)
        elif table.tiers and prompt is not None:
            rules.append(f"prompt of at most {min(each.smallest_prompt for each in table.tiers) - 1:,} tokens")
        paid = Decimal(1)
        if discount := self.book.discount(self.key):
            paid -= Decimal(discount.rstrip(" %")) / 100
            rules.append(f"{discount} discount")
        listed = asdict(tier.rates if tier else table.rates or Rates())
        chosen = (listed[provider.billed_as.get(name, name) if listed[name] is None else name] for name in BUCKETS)
        rates = tuple(None if rate is None else rate * times * paid for rate in chosen)
        fees = {name: fee * paid for name, fee in period.fees.items()}
        if all(rule.startswith("prompt of at most") for rule in rules):
            rules.insert(0, "standard rates")
        return Tariff(self.key, rates, fees, tuple(rules))


def period_name(period: Period) -> str | None:
    edges = [f"{word} {edge}" for word, edge in (("from", period.start), ("until", period.until)) if edge]
    return "rates " + " ".join(edges) if edges else None


def _thresholds(period: Period) -> list[float]:
    """The prompt sizes at which rates change, between zero and infinity."""
    tables: list[Terms | Variation] = [period, *period.service_tiers.values(), *period.speeds.values(), *period.windows]
    return [0, *sorted({tier.smallest_prompt for table in tables for tier in table.tiers}), float("inf")]


def _tier(table: Terms | Variation, prompt: int | None) -> Tier | None:
    reached = [tier for tier in table.tiers if (prompt or 0) >= tier.smallest_prompt]
    return max(reached, key=lambda tier: tier.smallest_prompt, default=None)


def _regional(period: Period, region: str) -> Decimal | None:
    """The multiplier of the longest pattern that fits. The global endpoint is list price unless it is named."""
    if region == "global" or region in period.regions:
        return period.regions.get(region)
    patterns = [pattern for pattern in period.regions if fnmatchcase(region, pattern)]
    return period.regions[max(sorted(patterns), key=len)] if patterns else None
