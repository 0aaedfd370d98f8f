import os

import pytest

PROVIDER_PREFIXES = ("LUCY_", "OPENAI_", "ANTHROPIC_", "AZURE_", "OLLAMA_", "GEMINI_", "LITELLM_")
PROVIDER_SUFFIXES = ("_API_KEY", "_API_BASE", "_BASE_URL", "_TOKEN", "_ACCESS_KEY")

for name in list(os.environ):
    if name.startswith(PROVIDER_PREFIXES) or name.endswith(PROVIDER_SUFFIXES):
        del os.environ[name]


@pytest.fixture
def anyio_backend():
    return "asyncio"
