"""The formats that the stand-in speaks. A request's path chooses one."""

from tests.support.formats.anthropic import Anthropic
from tests.support.formats.chat import Chat, DeepSeek, GeminiChat, Groq, OpenRouter
from tests.support.formats.gemini import Gemini
from tests.support.formats.ollama import Ollama
from tests.support.formats.responses import Responses

_MARKS = {
    "/v1/messages": Anthropic,
    ":streamGenerateContent": Gemini,
    "/api/chat": Ollama,
    "/responses": Responses,
    "/deepseek/": DeepSeek,
    "/openrouter/": OpenRouter,
    "/groq/": Groq,
    "/google/": GeminiChat,
    "/chat/completions": Chat,
}


def format_at(path):
    return next((format for mark, format in _MARKS.items() if mark in path), None)
