import pytest
from support.loopback import Response, completion

from tpet.errors import InputError
from tpet.llm.prices import Price, money
from tpet.llm.replies import Reply
from tpet.llm.roster import Roster

SAME, MIXED = ("openai:a", "openai:b"), ("openai:a", "zhipu:b")
HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


@pytest.mark.parametrize(
    ("models", "urls", "keys", "pairs"),
    [
        (MIXED, (), (), [(None, None), (None, None)]),
        (SAME, (HERE,), ("K",), [(HERE, "K"), (HERE, "K")]),
        (SAME, (HERE,), ("K", "L"), [(HERE, "K"), (HERE, "L")]),
        (MIXED, (HERE, HERE), ("K",), [(HERE, "K"), (HERE, "K")]),
        (MIXED, (HERE, THERE), ("-", "L"), [(HERE, None), (THERE, "L")]),
        (SAME, ("-", THERE), (), [(None, None), (THERE, None)]),
    ],
)
def test_each_model_gets_its_own_address_and_key(models, urls, keys, pairs):
    found = Roster(model=models, base_url=urls, api_key_env=keys).models()
    assert [(each.base_url, each.api_key_env) for each in found] == pairs
    assert tuple(each.model for each in found) == models


@pytest.mark.parametrize(
    ("models", "urls", "keys", "cause"),
    [
        (MIXED, (HERE,), (), "each --base-url"),
        (SAME[:1], (HERE, THERE), (), "each --base-url"),
        ((*SAME, "openai:c"), (HERE, THERE), (), "each --base-url"),
        (SAME, (HERE, THERE), ("K",), "each --api-key-env"),
        (SAME, ("-", THERE), ("K",), "each --api-key-env"),
        (MIXED, (), ("K",), "each --api-key-env"),
        (SAME[:1] * 2, (), (), "openai:a twice"),
        ((), (HERE,), (), "--base-url needs --model"),
    ],
)
def test_what_is_ambiguous_is_refused(models, urls, keys, cause):
    with pytest.raises(InputError, match=cause):
        Roster(model=models, base_url=urls, api_key_env=keys).models()


def test_prices():
    assert Roster(price=("-", "0.5 / 2")).prices(SAME) == {"openai:b": Price(0.5, 2)}
    assert Price(0.5, 2).of(2_000_000, 500_000) == 2
    assert [money(each) for each in (0, 0.00012345, 0.5, 1234.567)] == [
        "0.00", "0.000123", "0.500", "1,234.57",
    ]  # fmt: skip
    with pytest.raises(InputError, match="each --price"):
        Roster(price=("1/2",)).prices(SAME)


@pytest.mark.parametrize("text", ["", "1", "1/2/3", "$1/$2", "0,5/1", "-1/2", "nan/1", "1/inf"])
def test_a_bad_price_is_refused(text):
    with pytest.raises(InputError, match="--price takes"):
        Price.parse(text)


def test_counts_that_a_server_leaves_out_are_estimated(connect, serve, caplog):
    usages = None, {"completion_tokens": 70}
    model = connect(serve(*(Response(body=completion("y" * 30) | {"usage": u}) for u in usages)))
    assert [model.complete("x" * 300) for _ in usages] == [
        Reply("y" * 30, "stop", 100, written, is_estimated=True) for written in (10, 70)
    ]
    assert caplog.text.count("leaves out token counts") == 1
