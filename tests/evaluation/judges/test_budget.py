import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from unittest.mock import Mock

import pytest

from spanloom_core.control.tables import now
from spanloom_core.errors import InvalidInputError
from spanloom_core.stores import Stores
from spanloom_evaluation.judges import Judge
from spanloom_evaluation.judges.budget import BudgetError, BudgetMeter, list_spend
from spanloom_evaluation.judges.failures import CallError
from spanloom_evaluation.judges.overview import change_judging_settings
from spanloom_evaluation.judges.provider import Reply, Request
from tests.support.spans import Project

REQUEST = Request([{"role": "user", "content": "Is it so?"}], {})
REPLY = Reply("", "stop", 1_000, 100)  # $0.003 at the prices of demo-1


def meter(stores, project, model="acme/demo-1", paced=False):
    return BudgetMeter(stores.control, project, "policy", Judge("policy", model, {"max_tokens": 100}), paced=paced)


def calls_allowed(metered, tries):
    attempt = Mock(return_value=REPLY)
    for _ in range(tries):
        with suppress(BudgetError):
            metered(REQUEST, attempt)
    return attempt.call_count


def spent(stores, project):
    [row] = list_spend(stores.control, [project], now().date(), now().date())
    return row


@pytest.fixture
def priced(stores, project):
    change_judging_settings(stores.control, Project(stores, project).name, {"judge_budget_usd": "0.1"})
    return project


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_the_budget_holds_under_threads_and_processes(stores, priced):
    context = multiprocessing.get_context("fork")
    made = context.SimpleQueue()

    def work():
        with ThreadPoolExecutor(4) as pool:
            made.put(sum(pool.map(calls_allowed, [meter(Stores(stores.settings), priced)] * 4, [10] * 4)))

    processes = [context.Process(target=work) for _ in range(3)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0, 0]
    calls = sum(made.get() for _ in processes) + calls_allowed(meter(stores, priced), 33)
    assert (calls, spent(stores, priced).cost_usd) == (33, Decimal("0.099"))


def test_a_refused_call_is_free_and_one_of_unknown_fate_costs_its_most(stores, priced):
    metered = meter(stores, priced)
    for fate in (CallError("rate_limited"), CallError("unavailable"), CallError("timeout"), KeyboardInterrupt()):
        with pytest.raises(type(fate)):
            metered(REQUEST, Mock(side_effect=fate))
    metered(REQUEST, lambda: REPLY._replace(input_tokens=None, output_tokens=None))
    assert spent(stores, priced).calls == 3
    assert spent(stores, priced).cost_usd > Decimal("0.009")


def test_a_model_with_no_price_is_held_to_a_number_of_calls(stores, project):
    change_judging_settings(stores.control, project, {"unpriced_judge_calls": 3})
    assert calls_allowed(meter(stores, project, "ollama_chat/own"), 5) == 3
    assert spent(stores, project).cost_usd is None
    change_judging_settings(stores.control, project, {"unpriced_judge_calls": 9, "judge_budget_usd": 0})
    assert calls_allowed(meter(stores, project, "ollama_chat/own"), 1) == 0


def test_pacing_leaves_some_of_the_budget_for_every_part_of_the_day(stores, priced, monkeypatch):
    allowed = []
    for hour in (0, 6, 12, 18, 23):
        monkeypatch.setattr(
            "spanloom_evaluation.judges.budget.now", Mock(return_value=now().replace(hour=hour, minute=0))
        )
        allowed.append(calls_allowed(meter(stores, priced, paced=True), 12))
    assert allowed == [9, 6, 7, 6, 5]


def test_a_sample_of_nothing_but_complaints_cannot_be_set(stores, project):
    with pytest.raises(InvalidInputError, match="sample_rate"):
        change_judging_settings(stores.control, project, {"sample_rate": 0})
