"""Opens price lists, overlays, and the prices that a report or a site was built with."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec

from runtally import archive, manifest
from runtally.errors import RuntallyError
from runtally.pricing.book import PriceBook, Stamp
from runtally.pricing.layers import NO_PRICES, lay_over
from runtally.pricing.schema import PriceList
from runtally.pricing.validate import Invalid, parse_list
from runtally.readers.source import MIB, cause
from runtally.records.text import label

BUNDLED = Path(__file__).parent.parent / "prices" / "prices.json"
SIZE_LIMIT = 32 * MIB


def _stamp(prices: PriceList, name: str, data: bytes) -> Stamp:
    # A whole list is known by its revision and hash, so that a copy under another name gives the same report.
    return Stamp("prices.json" if prices.complete else label(name), sha256(data).hexdigest(), prices.revision)


@cache
def bundled() -> PriceBook:
    """The list that ships with runtally. The tests validate it, so loading it need not."""
    data = BUNDLED.read_bytes()
    prices = msgspec.json.decode(data, type=PriceList)
    return PriceBook(prices, (_stamp(prices, BUNDLED.name, data),), (data,))


def open_prices(paths: Iterable[Path] = ()) -> PriceBook:
    """A whole list, a report or a site replaces the bundled list. Overlays go on top, in the order given."""
    wholes: list[PriceBook] = []
    overlays: list[tuple[Path, PriceList, bytes]] = []
    for path in paths:
        if reports := archive.reports_at(path):
            wholes.append(_from_report(path, archive.read(reports[0])))
            continue
        prices, data = _read(path)
        if prices.complete:
            wholes.append(PriceBook(_laid(NO_PRICES, prices, path), (_stamp(prices, path.name, data),), (data,)))
        else:
            overlays.append((path, prices, data))
    if len(wholes) > 1:
        raise RuntallyError("--prices takes one whole price list or report; any others must be overlays")
    book = wholes[0] if wholes else bundled()
    for path, prices, data in overlays:
        stamps = (*book.stamps, _stamp(prices, path.name, data))
        book = PriceBook(_laid(book.prices, prices, path), stamps, (*book.files, data) if book.files else ())
    return book


def _from_report(path: Path, report: archive.Archive) -> PriceBook:
    """A report holds the cards that it used. A site also holds the whole files, which serve if they are unchanged."""
    if path.is_dir():
        files = [path / name for name in manifest.price_files(len(report.stamps))]
        data = tuple(file.read_bytes() for file in files if file.is_file())
        if len(data) == len(files) and all(map(is_stamped, data, report.stamps)):
            return PriceBook(open_prices(files).prices, report.stamps, data)
    return PriceBook(report.prices, report.stamps)


def is_stamped(data: bytes, stamp: Stamp) -> bool:
    return stamp.sha256 in (sha256(data).hexdigest(), manifest.file_hash(data))


def _read(path: Path) -> tuple[PriceList, bytes]:
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_LIMIT + 1)
        if len(data) > SIZE_LIMIT:
            raise Invalid("", f"over the limit of {SIZE_LIMIT // MIB} MiB for a price list")
        return parse_list(data), data
    except (OSError, ValueError, RecursionError, ArithmeticError) as error:
        raise RuntallyError(f"{path}: {cause(error)}") from None


def _laid(base: PriceList, overlay: PriceList, path: Path) -> PriceList:
    try:
        return lay_over(base, overlay)
    except Invalid as error:
        raise RuntallyError(f"{path}: {error}") from None
