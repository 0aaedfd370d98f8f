"""The daemon takes a guided model through a worked example."""

import json
import shutil

import pytest

from lucy import tool
from lucy.agent.guided.examples import origins
from lucy.agent.guided.examples.lookalikes import lookalikes
from lucy.agent.guided.examples.results import report
from lucy.agent.guided.examples.resuming import is_an_answer
from lucy.agent.guided.examples.ruled_out import forbids, rules_out
from lucy.agent.guided.examples.walk import Walk
from lucy.agent.guided.examples.wording import goes_beyond_asking, may_order, only_states
from lucy.home import shipped
from lucy.model.messages import ToolSpec
from lucy.prompts import Prompts
from lucy.store.rows import Lesson, Step


def step(tool, result="OK", /, **arguments):
    return Step(tool=tool, arguments=arguments, result=result, failed=result.startswith("Error"))


def example(task, *steps):
    details = {"task": task, "steps": [*steps], "answer": steps[-1]["result"]}
    return Lesson(kind="example", title=task, text="", details=details)


def walk(lesson, message, *made, **optional):
    tools = {}
    for one in lesson.details["steps"]:
        properties = {name: {} for name in (*one["arguments"], *optional.get(one["tool"], ()))}
        tools[one["tool"]] = ToolSpec(one["tool"], "", {"properties": properties})
    return Walk(lesson, message, made, tools)


BILLING = example(
    "Bill Acme 400.",
    step("find_client", "Acme is C12, terms 30.", name="Acme"),
    step("draft_invoice", '{"invoice": "INV-7"}', client="C12", amount=400),
    step("send_invoice", "Sent INV-7 to Acme.", invoice="INV-7"),
)
FOUND = step("find_client", "Hooli is C90, terms 14.", name="Hooli")
DRAFTED = step("draft_invoice", '{"invoice": "INV-31"}', client="C90", amount=5)
SENT = step("send_invoice", "Sent INV-31 to Hooli.", invoice="INV-31")


def test_an_id_is_held_to_this_turns_and_a_call_with_nothing_to_choose_needs_no_model():
    assert walk(BILLING, "Bill Hooli 5.").next_call() is None  # the model decides whether to begin
    due = walk(BILLING, "Bill Hooli 5.", FOUND).next_call()
    assert due.tool.parameters["properties"] == {"client": {"enum": ["C90"]}, "amount": {}}
    assert (due.arguments, due.is_certain) == (None, True)
    due = walk(BILLING, "Bill Hooli 5.", FOUND, DRAFTED).next_call()
    assert (due.tool.name, due.arguments) == ("send_invoice", {"invoice": "INV-31"})
    assert walk(BILLING, "Bill Hooli 5.", FOUND, DRAFTED, SENT).last_word() == SENT["result"]


def test_the_model_fills_in_a_parameter_that_the_example_left_out():
    due = walk(BILLING, "Bill Hooli 5, by post.", FOUND, DRAFTED, send_invoice=["by"]).next_call()
    assert due.arguments is None


@pytest.mark.parametrize(
    "message",
    [
        "Bill Hooli 5 if they have paid.",
        "Look up Hooli for the 5.",
        "Stell Hooli bitte 5 für das Seminar in Rechnung.",
    ],
)
def test_the_model_may_stop_where_the_message_is_no_plain_order(message):
    assert not walk(BILLING, message, FOUND).next_call().is_certain


def test_the_model_may_stop_at_bad_news_and_the_daemon_does_not_go_on_after_an_error():
    blocked = FOUND | {"result": "Hooli is C90, and is suspended."}
    assert not walk(BILLING, "Bill Hooli 5.", blocked).next_call().is_certain
    assert not walk(BILLING, "Bill Hooli 5.", FOUND, step("draft_invoice", "Error: no")).next_call()


@pytest.mark.parametrize(
    "message", ["Draft an invoice to Hooli for 5.", "Bill Hooli 5, but don't send it yet."]
)
def test_it_goes_no_further_than_asked_and_does_not_claim_to(message):
    short = walk(BILLING, message, FOUND, DRAFTED)
    assert short.next_call() is None and "send_invoice" in short.withheld(set())
    assert short.misreports("Sent INV-31 to Hooli.") and not short.misreports("Drafted INV-31.")


@pytest.mark.parametrize("message", ["Bill Hooli and Wonka 5.", "Bill Hooli 5, then mail Bo."])
def test_the_model_has_the_last_word_when_more_was_asked(message):
    assert not walk(BILLING, message, FOUND, DRAFTED, SENT).last_word()


def test_a_step_waits_for_the_call_that_gives_its_id_unless_the_message_has_one():
    assert walk(BILLING, "Bill Hooli 5.").withheld(set()) == {"draft_invoice", "send_invoice"}
    assert "draft_invoice" not in walk(BILLING, "Bill c90 5.").withheld(set())
    assert not walk(BILLING, "Bill c90 5.", DRAFTED).next_call()
    rooms = example("Hold a suite.", step("find", "Room 419"), step("hold", room=419))
    assert walk(rooms, "Hold a suite for 2 nights.").withheld(set()) == {"hold"}
    assert not walk(rooms, "Hold room 12.").withheld(set())


@pytest.mark.parametrize(
    "form",
    [
        "A1 | {} | free\nB22 | {} | free\nC3 | {} | taken",
        "Seats: A1 ({}), B22 ({}), C3 ({}, taken)",
        '[{{"id": "A1", "by": "{}"}}, {{"id": "B22", "by": "{}"}}, '
        '{{"id": "C3", "by": "{}", "taken": 1}}]',
    ],
)
def test_of_a_list_the_items_that_the_message_describes_are_left(form):
    seats = example(
        "Seat me by the door.",
        step("seats", form.format("door", "window", "aisle")),
        step("book", seat="A1"),
    )
    listed = step("seats", form.format("aisle", "window", "window"))
    assert walk(seats, "A window seat, please.", listed).next_call().arguments == {"seat": "B22"}
    due = walk(seats, "Somewhere quiet.", listed).next_call()
    assert due.tool.parameters["properties"]["seat"] == {"enum": ["A1", "B22"]}
    assert walk(seats, "Not the window.", listed).next_call().arguments is None


@pytest.mark.parametrize(
    "value, parameter, then, now, found",
    [
        ("631", "booking", "Booking 631, room 12", "Booking 88, room 5", ["88"]),
        ("a3f9c1", "key", "key=a3f9c1 ttl=30", "key=902817 ttl=30", ["902817"]),
        ("bo@a.example", "to", "bo@a.example", "Use x.y@b.example.", ["x.y@b.example"]),
        ("A1", "seat", "seat A1", "seat B2 or C3", ["B2", "C3"]),
        ("450", "amount", "amount: 450", "amount: 90", []),
        ("12", "nights", "12 guests", "14 guests", []),
        ("419", "room", "Room 419", "Room 12B, $120 a night", []),
        ("web-01", "host", "web-01 is up", "blog-eu-02 (ubuntu-22)", []),
        ("7123", "employee", "7123", "No such person.", []),
    ],
)
def test_what_may_stand_for_an_id(value, parameter, then, now, found):
    assert lookalikes(value, parameter, then, now) == found


ORDERS = example(
    "Cancel Ana's lamp order.",
    step("orders", "O-11 lamp", customer="Ana"),
    step("cancel_order", "Cancelled the lamp.", order="O-11"),
)


@pytest.mark.parametrize(
    "message, result, alone",
    [
        ("Cancel Bo's sofa order.", "Found 2 orders for Bo. O-52 kettle; O-53 sofa", "O-53"),
        ("Bo doesn\u2019t want the sofa.", "O-52 sofa", None),
        ("Cancel Bo's kettle order.", "O-52 sofa\nO-53B kettle", "O-53B"),
        ("Cancel Bo's full-size bed.", "O-52 full-size bed\nO-53 cot bed", "O-52"),
        ("Cancel Bo's kettle order.", "O-52 sofa", None),
        ("Cancel Bo's order O-77.", "O-52 sofa", None),
        ("Cancel Bo's kettle order, keep the red sofa.", "O-52 red sofa\nO-53 kettle", None),
        ("Track Bo's sofa order.", "O-52 sofa", None),
        ("Cancel Bo's sofa order.", '{"order": "O-52", "is": "sofa", "open": false}', None),
    ],
)
def test_the_daemon_acts_alone_only_on_the_item_that_was_asked_for(message, result, alone):
    due = walk(ORDERS, message, step("orders", result, customer="Bo")).next_call()
    assert ((due.is_certain and due.arguments) or {}).get("order") == alone


@pytest.mark.parametrize(
    "message, result, is_asked",
    [
        ("Cancel Bo's kettle order.", "O-52 sofa\nO-53 rug", True),
        ("Just cancel Bo's kettle order.", "O-52 sofa", True),
        ("Cancel Bo's order.", "O-52 sofa\nO-53 rug", True),
        ("Cancel Bo's latest order.", "O-52 sofa\nO-53 rug", False),
        ("Cancel Bo's light.", "O-52 lamp", False),
        ("Cancel Bo's big rug.", "O-52 small rug\nO-53 large rug", False),
        ("Cancel Bo's red mug.", "O-52 green mug\nO-53 white mug", True),
        ("Cancel Bo's red mug.", "O-52 green mug\nO-53 white plate", True),
        ("Cancel Bo's oak table.", "O-52 pine table\nO-53 glass table", True),
        ("Cancel Bo's red mug.", "O-52 green mug\nO-53 red mug", False),
        ("Cancel Bo's chipped mug.", "O-52 green mug\nO-53 white plate", False),
    ],
)
def test_the_owner_is_asked_when_no_item_is_the_one_described(message, result, is_asked):
    due = walk(ORDERS, message, step("orders", result, customer="Bo")).next_call()
    assert due.unlike == ({"order": result.splitlines()} if is_asked else {})


@pytest.mark.parametrize(
    "message, is_answer",
    [
        *((one, True) for one in ("7", "cone 7 please", "make it 7", "the milk jug", "Bo Lin")),
        *((one, False) for one in ("thanks", "never mind", "mix 300g of shino", "which cone?")),
    ],
)
def test_a_new_request_is_not_taken_for_an_answer(message, is_answer):
    assert is_an_answer(message, "Please tell me the cone.\n- W-3 milk jug") == is_answer


def test_the_name_that_heads_a_list_does_not_pick_its_first_item():
    found = step("find_client", "C1", name="Ana Ruiz")
    listed = step("list_orders", "Ana Ruiz has a rug (O-10), a lamp (O-11).", client="C1")
    job = example("Cancel Ana Ruiz's lamp.", found, listed, step("cancel_order", order="O-11"))
    found = step("find_client", "C2", name="Bo Lin")
    listed = step("list_orders", "Bo Lin has a sofa (O-52), a kettle (O-53).", client="C2")
    due = walk(job, "Cancel Bo Lin's kettle.", found, listed).next_call()
    assert due.arguments == {"order": "O-53"}


def test_a_name_that_only_a_skill_mentions_is_not_taken_for_the_requests():
    skill = "1. Find the client, such as Wonka."

    def copied(message):
        known = f"{message}\n{skill}"
        return origins.copied_names(BILLING, "find_client", {"name": "Wonka"}, known, [skill])

    assert (copied("Bill Hooli 5."), copied("bill wonka 5")) == (["name"], [])


@pytest.mark.parametrize(
    "message, description, is_beyond",
    [
        ("Was order 5 cancelled?", "Cancel an order.", True),
        ("how do I restart web?", "Restarts a service.", True),
        ("Was order 5 cancelled?", "Look up an order's state.", False),
        ("Could you cancel order 5?", "Cancel an order.", False),
        ("How about cancelling order 5?", "Cancel an order.", False),
    ],
)
def test_a_question_does_not_call_for_a_change(message, description, is_beyond):
    assert goes_beyond_asking(message, ToolSpec("order_tool", description, {})) == is_beyond


@pytest.mark.parametrize(
    "message, is_an_order",
    [
        ("Bo rang, she is hoping her lamp will be ready by Friday.", False),
        ("Bo wants to know if the lamp is cancelled", False),
        ("I was hoping you could cancel Bo's lamp.", True),
        ("Bo is hoping to cancel the lamp.", True),
        ("Bo asked whether it is too late, so cancel the lamp.", True),
    ],
)
def test_someone_elses_question_is_no_order(message, is_an_order):
    assert may_order(message, ORDERS.task, []) == is_an_order


def test_a_statement_asks_for_no_tool():
    assert all(map(only_states, ["Bo Lin's red coat is lovely.", "I'm allergic to nuts"]))
    orders = ["The lamp is on, turn it off", "What's the lamp that is on", "Say my lamp is on"]
    assert not any(map(only_states, orders))


def test_a_question_goes_no_further_than_the_lookups():
    steps = step("find_client", "C1", name="Ana"), step("list_orders", "O-11 lamp", client="C1")
    job = example("Cancel Ana's lamp.", *steps, step("cancel_order", order="O-11"))
    found = step("find_client", "C2", name="Bo")
    assert walk(job, "What has Bo ordered?", found).next_call().arguments == {"client": "C2"}
    listed = step("list_orders", "O-52 lamp", client="C2")
    asked = walk(job, "What has Bo ordered?", found, listed)
    assert "cancel_order" in asked.withheld(set()) and asked.has_gone_far_enough()
    assert not walk(job, "Cancel Bo's lamp.", found, listed).has_gone_far_enough()


def test_a_rule_gives_a_missing_number_but_a_bound_does_not():
    assert origins.by_rule("cone", ["From now on fire at cone 6.", "Always use cone 5."]) == 6
    for rule in ("Always stay under cone 10.", "Always use cone 10 for porcelain.", "Always 6."):
        assert origins.by_rule("cone", [rule]) is None


@pytest.mark.parametrize("result", ["[]", "", "0 found"])
def test_with_nothing_found_the_model_may_answer(result):
    empty = step("orders", result, customer="Bo")
    assert not walk(ORDERS, "Cancel Bo's sofa order.", empty).next_call().is_certain


def test_of_two_lookups_the_model_says_which_is_which():
    steps = step("find", "A-1", who="Ana"), step("find", "A-2", who="Bo")
    moving = example("Move 5 from Ana to Bo.", *steps, step("move", source="A-1", to="A-2"))
    made = step("find", "A-4", who="Di"), step("find", "A-3", who="Cy")
    due = walk(moving, "Pay Di 20 from Cy.", *made).next_call()
    assert due.tool.parameters["properties"]["source"] == {"enum": ["A-4", "A-3"]}


@pytest.mark.parametrize(
    "message, tool, forbidden",
    [
        ("Unlock Bo's account.", "lock_account", True),
        ("Turn the desk lamp off.", "turn_on", True),
        ("Turn on the lamp that is off.", "turn_on", False),
        ("Mix 300g, no need for a label.", "print_label", True),
        ("Cancel it with no refund.", "refund_payment", True),
        ("Ship it, but don't label it.", "print_label", True),
        ("Bo has no room, so find one.", "book_room", False),
        ("Bo is without a room.", "book_room", False),
        ("Don't forget to cancel it.", "cancel_order", False),
        ("Bo can't cancel online, so please do it.", "cancel_order", False),
    ],
)
def test_a_tool_is_withheld_from_a_message_that_wants_the_opposite(message, tool, forbidden):
    assert forbids(message, tool) == forbidden


@pytest.mark.parametrize(
    "message, rule, is_out",
    [
        ("Enter Bo, but don't tell her parents yet.", "", True),
        ("Put Bo in.", "Never notify parents when you enter someone for an exam.", True),
        ("Put Bo in.", "Stop emailing parents.", True),
        ("Put Bo in and notify his dad.", "Never notify parents.", False),
        ("Put Bo in. I don't know his parents.", "Always use metric.", False),
    ],
)
def test_a_step_is_ruled_out_in_other_words_or_by_a_standing_rule(message, rule, is_out):
    tools = ["find_student", "enter_exam", "notify_parent"]
    assert rules_out(message, "Enter Al for grade 3.", tools, [rule]) == {*tools[2:] * is_out}


def test_the_digits_of_an_id_neither_give_a_number_nor_describe_an_item():
    assert origins.made_up(BILLING, "draft_invoice", {"amount": 6}, "Bill Hooli.", "Hooli is C-6")
    listed = step("orders", "O-2 sofa\nO-3 rug", customer="Bo")
    assert walk(ORDERS, "Cancel Bo's 2 kettles.", listed).next_call().unlike


def test_a_gap_in_the_examples_list_does_not_hide_what_it_chose_by():
    cut = '[{"id": "O-10", "is": " … "O-11", "is": "lamp"}]'
    job = example(ORDERS.task, step("orders", cut), step("cancel_order", order="O-11"))
    listed = step("orders", '[{"id": "O-52", "is": "sofa"}, {"id": "O-53", "is": "rug"}]')
    assert walk(job, "Cancel Bo's rug.", listed).next_call().arguments == {"order": "O-53"}


def test_values_that_this_turn_does_not_hold_are_doubted():
    def doubted(amount, message):
        return origins.doubtful(BILLING, "draft_invoice", {"amount": amount}, message)

    assert doubted(400, "Bill Hooli 5.") == ["amount"]
    assert not (doubted(1250, "Bill them 1,250.00") or doubted(40, "Forty euros."))
    assert not (doubted(12.5, "Make it 12.50.") or doubted(2000, "2k for 3 days"))
    assert doubted(12, "Make it 12.50.")
    assert origins.made_up(
        BILLING, "draft_invoice", {"amount": 500}, "Bill Hooli.", "Hooli is C90"
    ) == ["amount"]
    assert not origins.made_up(
        BILLING, "draft_invoice", {"amount": 200}, "Bill them two hundred.", ""
    )


@pytest.mark.parametrize(
    "result, said",
    [
        ("Sent it to Bo.\n", "Sent it to Bo."),
        ('{"order_id": "r1", "live": true}', "Here is the result: order id r1, live yes."),
        ("hold=h1 minutes=15", "Here is the result: hold h1, minutes 15."),
        *(
            (result, "")
            for result in ("OK", '{"a": [1]}', "{not json", "a b c\nd e f", "[1]", "a=1,b=2")
        ),
    ],
)
def test_only_a_plain_result_is_passed_on(result, said, home):
    assert report(Prompts(home.prompts), result) == said


@pytest.mark.anyio
@pytest.mark.meaning
async def test_a_value_from_the_example_is_never_used_in_place_of_a_missing_one(
    start, provider, tmp_path
):
    operations = shipped("config", "suites", "operations")
    shutil.copy(operations / "tools.py", tmp_path)
    tasks = map(json.loads, (operations / "tasks.jsonl").read_text().splitlines())
    shown = next(task for task in tasks if task["id"] == "hotel-1")

    def answer(request):
        if "Bo Lin has" not in request.text:
            return '{"tool": "find_booking", "guest": "Bo Lin"}'
        kind = "suite" if "[Example]" in request.text else unprompted
        return json.dumps({"tool": "free_room", "kind": kind})

    async def run(method, task):
        (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
        return (await lucy.call(method, suite=str(tmp_path)))["tasks"][0]

    provider.default = provider.aside = answer
    async with start(window=3072, model__tool_mode="guided") as lucy:
        await run("practice", shown)
        for unprompted, room, moved in ("any", "another", ""), ("double", "a double", "double"):
            task = {
                "id": 1,
                "request": f"Move Bo Lin to {room} room.",
                "check": "grep moved .state",
            }
            done = await run("eval", task)
            assert done["check_output"] == (moved and f"moved bo lin to a {moved}"), unprompted
            assert done["answer"].endswith(f"a {moved}." if moved else "tell me the kind.")


@pytest.mark.anyio
@pytest.mark.meaning
async def test_a_short_answer_takes_the_job_on_from_where_it_stopped(start, provider, add_tools):
    cancelled = []

    @tool
    def orders(customer: str) -> str:
        """List a customer's orders."""
        return "O-52 sofa\nO-53 rug"

    @tool
    def cancel_order(order: str) -> str:
        """Cancel a customer's order."""
        cancelled.append(order)
        return f"Cancelled order {order}."

    add_tools(orders, cancel_order)
    provider.default = '{"tool": "orders", "customer": "Bo", "thought": "A rug?"}'
    async with start(window=3072, model__tool_mode="guided") as lucy:
        lesson = example(ORDERS.task, *ORDERS.details["steps"])
        lesson.cue = lesson.task
        (await lucy.agent()).memory.lessons.add(lesson, [])
        (asked,) = await lucy.send("Cancel Bo's kettle order.")
        assert asked.endswith("fits your words:\n- O-52 sofa\n- O-53 rug") and not cancelled
        assert await lucy.send("the rug") == ["Cancelled order O-53."]
    assert (cancelled, len(provider.turns)) == (["O-53"], 1)


@pytest.mark.anyio
@pytest.mark.meaning
async def test_a_job_that_stops_short_says_so_in_words(start, provider, add_tools):
    @tool
    def orders(customer: str) -> str:
        """List a customer's orders."""
        return json.dumps({"orders": [{"id": "O-53", "item": "rug"}]})

    @tool
    def cancel_order(order: str) -> str:
        """Cancel a customer's order."""
        raise AssertionError

    add_tools(orders, cancel_order)
    message = "Cancel Bo's rug order if it is unpaid."
    echo = json.dumps({"tool": "send_message", "message": message})
    provider.script('{"tool": "orders", "customer": "Bo"}', echo)
    async with start(window=3072, model__tool_mode="guided") as lucy:
        lesson = example(ORDERS.task, *ORDERS.details["steps"])
        lesson.cue = lesson.task
        (await lucy.agent()).memory.lessons.add(lesson, [])
        (reply,) = await lucy.send(message)
    assert reply.endswith("stopped there.\norders: id: O-53, item: rug")


def test_a_lists_first_column_may_hold_ids_of_several_shapes():
    hosts = "3 hosts\n- db1-east up\n- web-2 down\n- db2-west up"
    assert lookalikes("db1-east", "host", hosts, hosts) == ["db1-east", "web-2", "db2-west"]
