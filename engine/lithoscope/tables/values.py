"""Numbers and dates in their many spellings. An ambiguous one is settled by its neighbours."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime

from dateutil import parser

# A currency or a unit may stand on either side.
NUMBER = re.compile(r"([-+]?)[^\d.,+-]{0,4}?([-+]?[\d.,]*\d\.?)(e[-+]?\d+)?(?:[.,]-)?[^\d]{0,8}")
GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")


def _parts(text: str) -> tuple[str, str] | None:
    """The signed digits, and the exponent."""
    text = GROUPING.sub("", text.replace("²", "").replace("³", ""))
    found = NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").lower())
    return (found[1] + found[2], found[3] or "") if found else None


def _mark(digits: str) -> str | None:
    """The decimal mark, if this number alone shows which it is."""
    marks = re.findall("[.,]", digits)
    if not marks or EITHER_MARK.fullmatch(digits):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells give away."""
    numbers = (_parts(text) for text in texts if not DAY_AND_MONTH.search(text))
    return {mark for parts in numbers if parts and (mark := _mark(parts[0]))}


def parse_number(text: str, marks: set[str]) -> float:
    """`marks` are the decimal marks in use around it."""
    parts = _parts(text)
    if parts is None:
        raise ValueError("is not a number")
    digits, exponent = parts
    mark = _mark(digits) or (next(iter(marks)) if len(marks) == 1 else None)
    if mark is None and EITHER_MARK.fullmatch(digits):
        whole = re.sub("[.,]", "", digits)
        raise ValueError(f"could be {whole} or have three decimals. Write {whole} or {digits}0")
    whole, _, decimals = digits.partition(mark or ".")
    if not re.fullmatch(r"[-+]?(\d*|\d{1,3}([.,]\d{2,3})*[.,]\d{3})", whole):
        raise ValueError("is not a number")
    return float(f"{re.sub('[.,]', '', whole)}.{decimals}{exponent}")


def day_orders(texts: Iterable[str]) -> set[bool]:
    """True if some date must have its day first, and False if some date must have its month."""
    orders = set()
    for found in filter(None, map(DAY_AND_MONTH.search, texts)):
        first, second = int(found[1]), int(found[3])
        # Nobody writes the month first with dots.
        if first > 12 or second > 12 or found[2] == ".":
            orders.add(second <= 12)
    return orders


def parse_moment(text: str, orders: Iterable[bool] = ()) -> datetime:
    """The date and time on the writer's clock. `orders` are `day_orders` of the dates around it."""
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        text = re.sub(r"^(\d{4}) ?[:年] ?(\d\d?) ?[:月] ?(\d\d?)日?", r"\1-\2-\3 ", text)
    found = DAY_AND_MONTH.search(text)
    known = day_orders([text]) or set(orders)
    if found and int(found[1]) != int(found[3]) and len(known) != 1:
        raise ValueError("could have its day or its month first. Write it as YYYY-MM-DD")
    try:
        # The parser fills in whatever is left out, which two different fillings give away.
        one, other = (
            parser.parse(text, default=fill, dayfirst=bool(found) and True in known, ignoretz=True)
            for fill in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, ArithmeticError) as error:
        raise ValueError("is not a date. Write it as YYYY-MM-DD") from error
    if one != other:
        raise ValueError("is not a whole date. Write it as YYYY-MM-DD")
    return one
