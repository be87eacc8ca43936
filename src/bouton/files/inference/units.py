"""Units of measure and currencies that stand beside numbers. None is ever converted."""

from collections import Counter

import polars as pl

from bouton.core.errors import InputError
from bouton.files.inference.raw_column import RawColumn

SECONDS = "s"
"""The unit of a column of durations."""
CURRENCY = (
    r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|INR|CNY|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN"
    r"|ZAR|KRW|SGD|HKD|kr\.?|zł|Kč)"
)
_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "kr.": "kr"}
# Each unit, with its other spellings after bars.
_UNITS = """
    µg|μg mg g|gram|grams kg|kgs t|tonne|tonnes oz lb|lbs nm µm|μm mm cm m|metres|meters km
    in|inch|inches ft|feet yd mi|mile|miles m²|m2|sqm km²|km2 cm²|cm2 ft²|sqft ha acre|acres
    ml cl dl l|litres|liters m³|m3 cm³|cm3|cc gal ms s|sec|secs|second|seconds
    min|mins|minute|minutes h|hr|hrs|hour|hours day|days week|weeks month|months yr|yrs|year|years
    km/h|kmh|kph mph m/s kn|knots rpm bpm mpg km/l|kmpl l/100km °|deg °C|ºC °F|ºF
    mW W kW MW GW Wh kWh MWh GWh hp bhp J kJ MJ cal kcal mV V kV mA mAh Ah Hz kHz MHz GHz
    Pa hPa kPa MPa mbar bar psi mmHg N kN Nm dB lx ppm ppb mg/l mg/dl mmol/l µg/m³|μg/m³|µg/m3
    kB MB GB TB kbps Mbps Gbps px dpi pcs
"""
_BY_SPELLING = {
    spelling: unit.partition("|")[0] for unit in _UNITS.split() for spelling in unit.split("|")
}
_CASES = Counter(map(str.lower, _BY_SPELLING))
# KG is kg, but MW is not mW, and M is no metre.
_BY_LOWER_CASE = {
    spelling.lower(): unit
    for spelling, unit in _BY_SPELLING.items()
    if _CASES[spelling.lower()] == 1 and (len(spelling) > 1 or spelling == "l")
}
_WITH_SUFFIX = r"^([^\p{L}]*[0-9])(\s?[\p{L}°]\S{0,7})$"


def currency_symbol(written: str) -> str:
    return _SYMBOLS.get(written, written)


def without_suffixes(text: pl.Series) -> pl.Series:
    """Whether they are units or not."""
    return text.str.extract(_WITH_SUFFIX).fill_null(text)


def strip_unit(column: RawColumn) -> tuple[pl.Series, str | None]:
    """The distinct cells without their unit, and that unit: training's, or one in most rows."""
    text, trained = column.distinct, column.trained and column.trained.unit
    if column.trained and not trained:
        return text, None
    if not (trained or text.gather_every(len(text) // 100 + 1).str.contains(_WITH_SUFFIX).any()):
        return text, None
    suffixes = text.str.extract(_WITH_SUFFIX, 2)
    known = {suffix: unit for suffix in suffixes.drop_nulls().unique() if (unit := _unit(suffix))}
    # The m of $10m is no metre.
    if not known or (not trained and text.str.contains(CURRENCY).any()):
        return text, None
    units = suffixes.replace_strict(known, default=None, return_dtype=pl.String).fill_null("")
    rows = {unit: column.count_rows(units == unit) for unit in sorted(set(known.values()))}
    unit = trained or max(rows, key=rows.__getitem__)
    is_other = (units != "") & (units != unit)
    if trained and is_other.any():
        raise other_unit_error(column, is_other)
    if not trained and 2 * sum(rows.values()) <= column.count_rows(text.str.contains("[0-9]")):
        return text, None
    if column.kind is None and (suffixes.is_not_null() & (units != unit)).any():
        if is_other.any():
            column.notify("mixes the units {units:list}, so none was read as one.", units=[*rows])
        return text, None
    return without_suffixes(text).zip_with(units == unit, text), unit


def declared_unit(column: RawColumn) -> str | None:
    """Of a column whose source holds numbers or durations."""
    trained = column.trained and column.trained.unit
    if column.is_duration and trained not in (None, SECONDS):
        raise column.error(
            f"was in {trained} at training, but now has durations. Convert it to {trained}."
        )
    if trained == SECONDS and column.table.is_sheet and not column.is_duration:
        column.notify(
            "has plain numbers, which were read as seconds. If they are days, as pandas writes "
            "durations to a workbook, give them the format [h]:mm:ss."
        )
    return SECONDS if column.is_duration else None


def other_unit_error(column: RawColumn, is_other: pl.Series) -> InputError:
    assert column.trained
    unit = column.trained.unit
    return column.error(
        f"was in {unit} at training, but now has {column.example(is_other)}. Convert it to {unit}."
    )


def _unit(suffix: str) -> str | None:
    """A lone letter straight after digits is more often a code, as in 12A, 5V or 1990s."""
    if len(suffix) == 1 and suffix not in "mgh°":
        return None
    written = suffix.strip().removesuffix(".")
    return _BY_SPELLING.get(written) or _BY_LOWER_CASE.get(written.lower())
