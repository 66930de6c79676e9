import os
import signal

import pytest
from hypothesis import settings

import cogsuite
from cogsuite.kernels import always_compile
from cogsuite.play import asking
from tests.loopback import Provider

pytest.register_assert_rewrite("tests.support", "tests.hard_use.mutation")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
# `pytest tests/hard_use --hypothesis-profile long` tries new inputs each time.
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=2000, print_blob=True
)
settings.load_profile("quick")

always_compile()  # the first games of a process would otherwise run as plain Python
# A shell starts a background job deaf to Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Two test processes share two cores, and more threads than that only slow them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Whatever the machine holds, no test or subprocess has a provider's key or address.
for name in [*os.environ]:
    if name.startswith(("ANTHROPIC_", "OPENAI_", "COWORLD_", "COGAME_", "PLAYER_")):
        del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(params=cogsuite.game_names())
def game(request):
    """Each registered game in turn."""
    return cogsuite.load_game(request.param)


@pytest.fixture
def no_skips(monkeypatch):
    """Our games have all that the contract suite can check, so a skipped check is a fault."""
    monkeypatch.setattr(pytest, "skip", pytest.fail)


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(asking, "BACK_OFF", [each / 100 for each in asking.BACK_OFF])
    with Provider() as server:
        yield server


@pytest.fixture
def model(provider):
    return f"openai:m@{provider.url}"


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of one random layer. It has no token that ends a reply, so it writes on."""
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    from tests.support import ROOT, SMOL

    # SmolLM2's markup with a fortieth of its words, over which TRL would spend minutes a step.
    words = [page.read_text("utf-8") for page in sorted(ROOT.glob("*_env/prompts.toml"))]
    tokenizer = AutoTokenizer.from_pretrained(SMOL).train_new_from_iterator(words, 1200)
    path = tmp_path_factory.mktemp("tiny")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=1,
        initializer_range=0.5,
        max_position_embeddings=8192,
        **sizes,
    )
    config.eos_token_id = None
    with torch.random.fork_rng():
        torch.manual_seed(0)
        LlamaForCausalLM(config).save_pretrained(path)
    tokenizer.save_pretrained(path)
    return path
