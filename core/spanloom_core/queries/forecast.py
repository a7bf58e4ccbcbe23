"""What this UTC month will have cost, if the rest of it goes like the last week."""

from __future__ import annotations

from calendar import SATURDAY, monthrange
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from spanloom_core.access import Scope
from spanloom_core.queries.figures import Usage, dollars
from spanloom_core.queries.metrics import Dimension, Filter, Slice, usage_by
from spanloom_core.queries.periods import DAY, Periods, floor
from spanloom_core.warehouse.client import Warehouse

WEEK_DAYS = 7
HISTORY = 35 * DAY  # holds the whole month, and tells a new app from one that runs once a week
PRECISION = Decimal("1e-9")
Daily = Mapping[date, Usage]


@dataclass(frozen=True)
class AppForecast:
    project: str
    app: str | None
    spent_usd: Decimal
    unpriced_calls: int
    forecast_usd: Decimal | None  # None until it has had a whole day


@dataclass(frozen=True)
class ForecastDay:
    day: date
    spent_usd: Decimal
    expected_usd: Decimal  # on top of that


@dataclass(frozen=True)
class Forecast:
    spent_usd: Decimal
    unpriced_calls: int
    forecast_usd: Decimal | None
    basis_days: int
    days: list[ForecastDay]
    apps: list[AppForecast]


def forecast_month(warehouse: Warehouse, scope: Scope, now: datetime, where: Filter) -> Forecast:
    today = floor(now, DAY)
    wanted = Slice(
        scope, Periods(today - HISTORY, today + DAY), (Dimension.PROJECT, Dimension.APP, Dimension.DAY), where
    )
    history: dict[tuple[str, str], dict[date, Usage]] = defaultdict(dict)
    for (_, project, app, day), usage in usage_by(warehouse, wanted).items():
        history[project, app][day] = usage
    return forecast(history, now)


def forecast(history: Mapping[tuple[str, str], Daily], now: datetime) -> Forecast:
    """`history` is by project and app, and has only the days with calls. `now` is in UTC."""
    today = now.date()
    month = [today.replace(day=number + 1) for number in range(monthrange(today.year, today.month)[1])]
    rest_of_today = Decimal(1 - (now - floor(now, DAY)) / DAY)
    to_come = {day: rest_of_today if day == today else Decimal(1) for day in month if day >= today}
    spent, expected = dict.fromkeys(month, Decimal(0)), dict.fromkeys(month, Decimal(0))
    apps, basis_days = [], 0
    for (project, app), daily in sorted(history.items()):
        basis = _last_week(daily, today)
        so_far = {day: usage for day, usage in daily.items() if day in spent}
        ahead = {day: share * _like(day, basis) for day, share in to_come.items() if basis}
        for day, usage in so_far.items():
            spent[day] += usage.cost_usd or 0
        for day, amount in ahead.items():
            expected[day] += amount
        own = _total(usage.cost_usd for usage in so_far.values())
        unpriced = sum(usage.unpriced_calls for usage in so_far.values())
        apps.append(
            AppForecast(project, app or None, own, unpriced, _rounded([own, *ahead.values()]) if basis else None)
        )
        basis_days = max(basis_days, len(basis))
    return Forecast(
        spent_usd=_total(spent.values()),
        unpriced_calls=sum(app.unpriced_calls for app in apps),
        forecast_usd=_rounded([*spent.values(), *expected.values()]) if basis_days else None,
        basis_days=basis_days,
        days=[ForecastDay(day, spent[day], _rounded([expected[day]])) for day in month],
        apps=apps,
    )


def _last_week(daily: Daily, today: date) -> dict[date, Decimal]:
    """The cost of each whole day. An app's first day is left out, as it began at some hour."""
    days = (today - back * DAY for back in range(1, WEEK_DAYS + 1))
    return {day: daily.get(day, Usage()).cost_usd or Decimal(0) for day in days if day > min(daily)}


def _like(day: date, basis: Mapping[date, Decimal]) -> Decimal:
    """The same weekday; failing that, the mean of the working days or of the weekend; failing that, of all."""
    same = [cost for other, cost in basis.items() if other.weekday() == day.weekday()]
    similar = [cost for other, cost in basis.items() if (other.weekday() < SATURDAY) == (day.weekday() < SATURDAY)]
    costs = same or similar or list(basis.values())
    return _total(costs) / len(costs)


def _total(amounts: Iterable[Decimal | None]) -> Decimal:
    return sum(filter(None, amounts), Decimal(0))


def _rounded(amounts: Iterable[Decimal]) -> Decimal:
    return dollars(_total(amounts).quantize(PRECISION)) or Decimal(0)
