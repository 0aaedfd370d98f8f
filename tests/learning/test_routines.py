"""What the daemon works out from calls, with no model."""

from datetime import UTC, datetime

import pytest

from lucy.agent.guided.errors import options_in
from lucy.agent.guided.examples.wording import may_order
from lucy.learning.code.derive import derive, obstacle
from lucy.learning.code.inside import GIVEN, value_in
from lucy.learning.evolve.contrast import contrast
from lucy.learning.practice.mending import mended
from lucy.learning.routines.naming import Naming
from lucy.learning.routines.routine import routine_of, shared
from lucy.learning.routines.values import pattern_for
from lucy.store.rows import Episode, Step


def step(tool, result="OK", /, **arguments):
    return Step(tool=tool, arguments=arguments, result=result, failed=result.startswith("Error"))


def episode(task, *steps):
    return Episode(time=datetime.now(UTC), source="practice", task=task, steps=[*steps])


def loan(name, card, days, country, code):
    return episode(
        f"Lend {name} in {country} the drill for {days} days.",
        step("lend", "Error: no such card.", card=1),
        step("find", f"{name} has card {card}, since 2019.", name=name),
        step("unlock", f"key=k{card}x", scope="tools"),
        step("lend", card=card, key=f"k{card}x", days=days, country=code, name=name),
    )


def function_of(one, other, name="Lend it!"):
    routine = routine_of(shared(one, other))
    assert not obstacle(routine)
    tools = {tool: tool for tool in routine.tools}
    return derive(routine, Naming(name=name, description='Lends a "thing".'), tools, tools)


def test_what_differs_is_a_parameter_and_what_a_result_gave_is_a_variable():
    ana, bo = loan("Ana", 41, 3, "France", "FR"), loan("Bo Li", 977, 14, "Spain", "ES")
    bo.steps[1:3] = bo.steps[2:0:-1]  # the same calls in another order
    function, arguments = function_of(ana, bo)
    assert arguments[1] == {"name": "Bo Li", "days": 14, "country": "ES"}
    assert (function.name, function.description) == ("lend_it", 'Lends a "thing".')
    made, names = [], dict(GIVEN)
    names["find"] = lambda name: f"{name} has card 5, since 2020."
    names["unlock"] = lambda scope: made.append(scope) or "key=k9"
    names["lend"] = lambda **given: made.append(given)
    exec(function.code, names)
    names["lend_it"]("Cy", 2, "IT")
    assert made == ["tools", {"card": 5, "key": "k9", "days": 2, "country": "IT", "name": "Cy"}]


def test_names_and_values_from_a_trace_stay_text_in_the_code():
    nasty = '\'); launch("""\n'

    def trace(word):
        given = {"from": word, "note": nasty, "a": word.upper() * 2}
        return episode(f"Send {word}.", step("a"), step("b", **given), step("c"))

    function, arguments = function_of(trace("hay"), trace("oats"), name="b")
    assert (function.name, function.calls) == ("b_in_full", ["a", "b", "c"])
    assert arguments[0] == {"from_value": "hay", "a_value": "HAYHAY"}


@pytest.mark.parametrize(
    ("result", "value"),
    [("Costs {n} and 2.", lambda n: n + 2), ("Row {n}, seat B.", lambda n: f"{n}-B")],
)
def test_a_value_that_the_agent_worked_out_is_not_left_to_a_caller_to_guess(result, value):
    def trace(what, n):
        return episode(f"Buy {what}.", step("look", result.format(n=n)), step("pay", x=value(n)))

    assert "the x of pay" in obstacle(routine_of(shared(trace("tea", 5), trace("jam", 8))))


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "Found: Ana ({}).",
        '{{"name": "Ana", "id": "{}", "age": 3}}',
        "ref={} ttl=300",
        "{} is the number of Ana",
        "Saved as {}.",
    ],
)
@pytest.mark.parametrize(
    "values", [("4471", "9", "120"), ("BK-7", "BK-81a", "BK-900"), ("a@b.c", "x.y@z.io", "q@r.s")]
)
def test_a_pattern_from_two_results_finds_the_value_in_a_third(form, values):
    pattern = pattern_for([form.format(value) for value in values[:2]], values[:2])
    assert value_in(form.format(values[2]), pattern) == values[2]


def test_code_does_not_pick_one_of_several():
    assert not pattern_for(["id=1 Ana; id=2 Bo", "id=3 Cy; id=4 Di"], ["1", "4"])
    lines = [f"- P{n} expired\n- P{n + 1} valid" for n in (1, 7)]
    assert not pattern_for(lines, ["P2", "P8"])
    with pytest.raises(ValueError, match="id=1 or id=2"):
        value_in("id=1 or id=2", r"id=(\d)")


@pytest.mark.parametrize(
    ("form", "several"),
    [
        ("{} Dune", "41 Dune\n42 Dune Messiah"),
        ("Found {}.", "Found 41, 42."),
        ("Found {} (Dune).", "Found 41 (Dune) and 42 (Dune Messiah)."),
        ('{{"ids": ["{}"]}}', '{"ids": ["41", "42"]}'),
        ("Title: {} Tales", "Title: 41 Tales\nTitle: 42 Tales"),
    ],
)
def test_a_pattern_from_single_results_stops_at_a_list(form, several):
    values = ["7 Tales", "9 Tales"] if "Tales" in form else ["7", "9"]
    pattern = pattern_for([form.format(7), form.format(9)], values)
    assert value_in(form.format(8), pattern) == values[0].replace("7", "8")
    with pytest.raises(ValueError, match="expected one value"):
        value_in(several, pattern)


def test_two_values_for_one_tool_are_named_for_their_roles():
    def link(child, parent, n):
        return episode(
            f"Link {child} under {parent}.",
            step("find", f"M-{n}", name=parent),
            step("find", f"M-{n + 1}", name=child),
            step("link", parent_id=f"M-{n}", child_id=f"M-{n + 1}"),
        )

    _, arguments = function_of(link("Ana", "Bo", 1), link("Cy", "Di", 5))
    assert arguments[0] == {"parent_name": "Bo", "child_name": "Ana"}


def test_a_failed_call_is_mended_where_its_error_points():
    found = [step("find", '{"client": "C7", "name": "Acme"}', name="Acme")]
    failed = step("bill", "Error: unknown client Acme.", client="Acme", amount=40)
    assert next(mended(failed, "Bill Acme 40.", found)) == {"client": "C7", "amount": 40}
    assert all(one["amount"] == 40 for one in mended(failed, "Bill Acme 40.", found))
    listed = step("size", "Error: big is not a size (S, M or L).", size="big")
    assert [one["size"] for one in mended(listed, "", [])][:3] == ["S", "M", "L"]
    assert not options_in("Error: sorry, that is not allowed.")


def test_the_contrast_is_the_first_call_that_differs_and_the_error_left_standing():
    passing = episode("", step("find", name="Ana"), step("unlock"), step("lend"))
    failed = episode("", step("find", name="Ana"), step("lend", "Error: locked."))
    found = contrast(failed, passing)
    assert (found.wrong, found.right, found.ignored) == (
        failed.steps[1],
        step("unlock"),
        failed.steps[1],
    )
    assert contrast(episode("", passing.steps[0]), passing).wrong is None
    assert contrast(passing, passing) is None


@pytest.mark.parametrize(
    ("message", "applies"),
    [
        ("Don't move Ana yet.", False),
        ("Actually, do not move her.", False),
        ("Which room is Ana in?", False),
        ("My sister moved to Porto.", False),
        ("Don't forget to move Ana.", True),
        ("Can you move Ana?", True),
        ("My guest hates her room, move her.", True),
        ("Tom would like a double.", True),
    ],
)
def test_an_example_is_shown_only_for_what_may_be_an_order(message, applies):
    assert may_order(message, "Move Bo to a suite.", ["chat"]) == applies
