"""Reading and changing prices. A change with the project None holds in every project."""

from __future__ import annotations

import base64
from typing import Any

from spanloom_dashboard import data
from spanloom_dashboard.periods import Period

Json = dict[str, Any]
PRICE = """id project provider model aliasOf serviceTier aboveTokens validFrom validTo recordedBy
    input output cacheRead cacheWrite cacheWrite1h reasoning inputAudio outputAudio"""
OUTCOME = "added corrected withdrawn unchanged ignoredColumns"
UNPRICED = """query($project: String, $first: Date, $last: Date) {
    unpricedModels(firstDay: $first, lastDay: $last, project: $project) {
        provider model serviceTier reason calls firstDay lastDay } }"""
BOOK = f"""query($project: String) {{ prices(project: $project) {{ {PRICE} }}
    priceChanges(first: 50, project: $project) {{ revision author action note recordedAt pending
        added {{ {PRICE} }} retired {{ {PRICE} }}
        impacts {{ model calls unpricedCallsBefore unpricedCallsAfter costUsdBefore costUsdAfter }} }} }}"""
SET = f"""mutation($project: String, $price: PriceInput!, $note: String!) {{
    outcome: setPrice(price: $price, note: $note, project: $project) {{ {OUTCOME} }} }}"""
IMPORT = f"""mutation($project: String, $file: Base64!, $note: String!) {{
    outcome: importPrices(file: $file, note: $note, project: $project) {{ {OUTCOME} }} }}"""
WITHDRAW = f"""mutation($project: String, $ids: [ID!]!) {{
    outcome: withdrawPrices(ids: $ids, project: $project) {{ {OUTCOME} }} }}"""


def unpriced(period: Period | None = None) -> list[Json]:
    days: Json = {"first": period.first_day, "last": period.last_day} if period else {}
    rows: list[Json] = data.load(UNPRICED, fresh=True, **days)["unpricedModels"]
    return rows


def book() -> Json:
    return data.load(BOOK, fresh=True)


def set_price(price: Json, note: str, project: str | None) -> Json | None:
    return data.change(SET, price=price, note=note, project=project)


def import_file(content: bytes, note: str, project: str | None) -> Json | None:
    return data.change(IMPORT, file=base64.b64encode(content).decode(), note=note, project=project)


def withdraw(price: Json) -> Json | None:
    return data.change(WITHDRAW, ids=[price["id"]], project=price["project"])
