import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.loopback import LoopbackServer, Response, completion, failure

from tpet.errors import InputError
from tpet.llm.model import ChatModel
from tpet.llm.replies import Reply
from tpet.llm.settings import ModelSettings
from tpet.search.settings import EvolveSettings
from tpet.settings.reading import read_settings


def test_a_prompt_gets_its_reply(provider, serve):
    server = serve("绿灯")
    model = ChatModel(ModelSettings(model=f"{provider}:org/tiny:7b", base_url=server.url))
    assert model.name == f"{provider}:org/tiny:7b"
    assert model.complete("红灯 \ud800") == Reply("绿灯", "stop", 10, 5)
    [request] = server.requests
    assert request.path == "/v1/chat/completions"
    assert {name: value for name, value in request.body.items() if value is not None} == {
        "model": "org/tiny:7b",
        "messages": [{"role": "user", "content": "红灯 ?"}],
    }


def test_sampling_settings_are_sent_when_set(connect, serve):
    server = serve("ok")
    connect(server, temperature=0.5, max_tokens=99).complete("hi")
    body = server.requests[0].body
    assert (body["temperature"], body["max_tokens"]) == (0.5, 99)


def test_a_reasoning_model_gets_the_token_limit_under_its_own_name(serve):
    message = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    server = serve(failure(400, "unsupported_parameter", message), "ok")
    model = ChatModel(ModelSettings(model="openai:m", base_url=server.url, max_tokens=99))
    assert [model.complete("hi").text for _ in range(2)] == ["ok", "ok"]
    limits = [
        (r.body.get("max_tokens"), r.body.get("max_completion_tokens")) for r in server.requests
    ]
    assert limits == [(99, None), (None, 99), (None, 99)]


def test_threads_get_their_own_replies(connect):
    prompts = [f"prompt {number}" for number in range(16)]
    with LoopbackServer(str.upper) as server, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(connect(server).complete, prompts))
    assert [reply.text for reply in replies] == [prompt.upper() for prompt in prompts]


PARTS = [{"type": "reasoning", "text": "hm"}, {"type": "text", "text": "a"}, "b", None]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (completion("half", "length"), Reply("half", "length", 10, 5)),
        (completion("", "content_filter"), Reply("", "filtered", 10, 5)),
        (completion("", "sensitive"), Reply("", "filtered", 10, 5)),
        (completion(None), Reply("", "stop", 10, 5)),
        (completion(PARTS), Reply("ab", "stop", 10, 5)),
        (completion("a\ud800b"), Reply("a?b", "stop", 10, 5)),
        ({"choices": [{"message": {"refusal": "No."}}]}, Reply("", "filtered")),
        ({"choices": [{"message": {"content": "a"}}]}, Reply("a", "stop", 1, 1, True)),
        ({"choices": [{"finish_reason": "content_filter"}]}, Reply("", "filtered")),
        (completion("half", "abort"), Reply("half", "length", 10, 5)),
        (completion("half", "insufficient_system_resource"), Reply("half", "length", 10, 5)),
    ],
)
def test_odd_bodies_become_replies(connect, serve, body, expected):
    assert connect(serve(Response(body=body))).complete("hi") == expected


THINKING = {"completion_tokens_details": {"reasoning_tokens": 90}}


def test_thinking_tokens_are_counted_once(connect, serve):
    usages = [
        {"completion_tokens": 95, "total_tokens": 105} | THINKING,
        {"completion_tokens": 5, "total_tokens": 105},
        {"completion_tokens": 5, "total_tokens": 105} | THINKING,
        {"completion_tokens": 5} | THINKING,
        {"completion_tokens": 95, "total_tokens": "many", "completion_tokens_details": None},
        {"completion_tokens": -1, "total_tokens": 105},
    ]
    bodies = [completion("a") | {"usage": {"prompt_tokens": 10} | each} for each in usages]
    model = connect(serve(*(Response(body=body) for body in bodies)))
    assert [model.complete("hi") for _ in usages] == [Reply("a", "stop", 10, 95)] * len(usages)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("glm-4-flash", "PROVIDER:NAME"), ("openai:", "PROVIDER:NAME"), ("zhipuai:m", "mean 'zhipu'")],
)
def test_a_bad_model_name_is_explained(spec, cause):
    with pytest.raises(InputError, match=cause):
        ChatModel(ModelSettings(model=spec))


@pytest.mark.parametrize(
    "bad", [{"api_key": "hunter2"}, {"timeout": 0}, {"max_tokens": 0}, {"temperature": -1}]
)
def test_settings_are_validated(bad):
    with pytest.raises(InputError, match=next(iter(bad))) as caught:
        read_settings(EvolveSettings, {"model": "openai:m", **bad})
    assert "hunter2" not in str(caught.value)


def test_no_sdk_is_imported_until_a_model_is_opened():
    code = "import sys, tpet.llm.model; print({'openai', 'zhipuai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], timeout=60).strip() == b"set()"
