import json
import re

import pytest

MARKS = {
    "judge": "Did the agent do what the task asked?",
    "success": "This task succeeded.",
    "failure": "This task failed.",
    "contrast": "Contrast them",
    "workflow": "succeeded by the same routine",
    "reflect": "Reflect on it",
    "guidelines": "standing guidelines:",
    "replan": "will try this task again",
}


def item(content):
    return {"items": [{"title": "Title", "description": "When it fits.", "content": content}]}


class Teacher:
    """Answers each learning question from `answers`, and keeps it in `asked`."""

    def __init__(self):
        self.asked = []
        self.answers = {
            "judge": {"verdict": "success"},
            "success": item("Drain a service before restarting it."),
            "failure": item("Never give up on an error without reading it."),
            "contrast": item("The run that read the error did better."),
            "workflow": {
                "name": "Safe Restart",
                "description": "Restarting a service.",
                "steps": ["drain {service}", "restart {service}"],
            },
            "reflect": {
                "tags": ["restarts"],
                "summary": "Restarting services.",
                "worked": "Draining.",
                "avoid": "Haste.",
            },
            "guidelines": {"guidelines": ["Keep answers short."]},
            "replan": {"mistake": "Drain it first.", "calls": "drain, restart"},
        }

    def __call__(self, request):
        kind = next((kind for kind, mark in MARKS.items() if mark in request.last), None)
        self.asked.append((kind, request.last))
        answer = self.answers.get(kind, "They talked.")
        answer = answer(request) if callable(answer) else answer
        return f"```json\n{json.dumps(answer)}\n```" if isinstance(answer, dict) else answer

    def questions(self, kind):
        return [question for asked, question in self.asked if asked == kind]


@pytest.fixture
def teacher(provider):
    provider.aside = teacher = Teacher()
    return teacher


@pytest.fixture
def service_of():
    return lambda request: re.findall(r"Restart the (\w+) service", request.text)[-1]
