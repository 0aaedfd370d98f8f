from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lucy.agent.schedules.when import describe, describe_repeat, find_when, next_after, read_when
from lucy.agent.schedules.when.hours import length_of
from lucy.agent.schedules.when.moving import moved, shifted
from lucy.clock import living_in
from lucy.errors import InvalidInputError
from tests.benchmarks.wordings.__main__ import REQUESTS, cases, firings, judge

LONDON = ZoneInfo("Europe/London")
NOW = datetime(2026, 12, 29, 14, tzinfo=LONDON)  # A Tuesday.


@pytest.fixture(autouse=True)
def in_london():
    with living_in("Europe/London"):
        yield


def rows(table):
    """Each line is `input; another input | expected`."""
    lines = [line.split(" | ") for line in table.strip().splitlines()]
    return [(text, expected) for texts, expected in lines for text in texts.split("; ")]


ONCE = """
in two hours; in a couple of hours; in about 2 hrs; 2h; in two hours' time | 2026-12-29 16:00
in an hour and a half; in one and a half hours; in 1 hour and 30 minutes | 2026-12-29 15:30
in twenty-five mins; in twenty five minutes; 25 minutes from now | 2026-12-29 14:25
a quarter of an hour from now | 2026-12-29 14:15
this time tomorrow | 2026-12-30 14:00
New Year's Eve at 9 | 2026-12-31 09:00
weekday at 9 | 2026-12-30 09:00
in a fortnight | 2027-01-12 14:00
in 3 months | 2027-03-29 14:00
in 3 days at 5pm; Friday at 5; the end of the week at 5 | 2027-01-01 17:00
a week from Friday; a week on Friday; Friday week; next Friday; Friday next week | 2027-01-08 09:00
tomorrow; tomorrow morning; at 9am tomorrow; in the morning; 9 a.m. tmrw | 2026-12-30 09:00
first thing tomorrow; first thing tomorrow morning; first thing in the morning | 2026-12-30 08:00
tonight; tonight at 8; at 8; eight tonight; today at 8; 8 in the evening | 2026-12-29 20:00
this evening; at six; after work | 2026-12-29 18:00
at lunchtime; tomorrow lunchtime | 2026-12-30 12:30
midnight; tonight at 12; at midnight tonight | 2026-12-30 00:00
tonight at 1; tonight at 1am | 2026-12-30 01:00
half past six; half six; 6.30pm; at six thirty; at 6:30; 18:30; at 1830 | 2026-12-29 18:30
quarter to nine; a quarter to 9 tonight | 2026-12-29 20:45
ten past five; at about 5.10 | 2026-12-29 17:10
7 o'clock; around 7; by 7pm; 7ish | 2026-12-29 19:00
5 p.m.; at 5; 5pm sharp; late this afternoon | 2026-12-29 17:00
tomorrow at 7; 7 tomorrow morning | 2026-12-30 07:00
tomorrow at 3; tomorrow afternoon | 2026-12-30 15:00
tomorrow at 03:00; at 3 in the morning | 2026-12-30 03:00
the day after tomorrow at noon | 2026-12-31 12:00
Friday; this Friday; next month; on the first; 1/1; 2027-01-01 | 2027-01-01 09:00
next Tuesday afternoon | 2027-01-05 15:00
Fri 3pm | 2027-01-01 15:00
this weekend; on Sat; the second of January | 2027-01-02 09:00
next week | 2027-01-04 09:00
on the 5th; January 5; Tuesday; Tuesday 5 Jan; the 5th of next month | 2027-01-05 09:00
5th of January at 10; Jan 5, 10am; 2027-01-05 at 10am | 2027-01-05 10:00
March 3rd 2028; 3 March, 2028 | 2028-03-03 09:00
25/01; 1/25/2027; the twenty-fifth | 2027-01-25 09:00
at the end of the month; end of the year; the last Thursday of this month | 2026-12-31 09:00
an hour before 5pm; 5pm Oslo time; 11am EST; 4pm UTC; 6pm UTC+2; 5pm in Paris | 2026-12-29 16:00
2 days before 8 January; a week tomorrow; Wensday next week; in a week on Wed | 2027-01-06 09:00
the last Sunday in March; 1 day after 27 March | 2027-03-28 09:00
1:30am on 28 March | 2027-03-28 02:30
in 100 days | 2027-04-08 14:00
TOMORROW,9AM!; tomorrow - 9:00; 9a tomorrow; at 0900 hours | 2026-12-30 09:00
"""
REPEATS = """
weekdays at 9am; Monday to Friday at 9; every weekday morning | every weekday at 09:00
every morning; daily at 9; mornings | every day at 09:00
each Monday and Thursday at 7; Mondays and Thursdays at 7am | every Monday and Thursday at 07:00
every Mon, Wed and Fri at 6pm | every Monday, Wednesday and Friday at 18:00
Sundays; weekly on Sunday | every Sunday at 09:00
every Friday at midnight | every Friday at midnight
nightly; every evening at 8 | every day at 20:00
every day at 9am and 5pm | every day at 09:00 and 17:00
every other day | every 2 days
every other day at 9; every second day at 9; on alternate days at 9 | every 2 days at 09:00
fortnightly | every 2 weeks
every other Monday; every 2 weeks starting Monday | every other Monday at 09:00
twice a day; every morning at 9 and night at 9 | every day at 09:00 and 21:00
every day at 8:30 and 20:00 | every day at 08:30 and 20:00
twice a week on Mon and Thu | every Monday and Thursday at 09:00
daily at 7 except Saturday and Sunday; 0 7 * * 1-5 | every weekday at 07:00
every hour from 9 to 5; hourly 9am-5pm; 0 9-17 * * * | every hour from 09:00 to 17:00
every 2 hours between 10pm and 6am on Fridays | every 2 hours from 22:00 to 06:00, every Friday
every hour at quarter past; 15 * * * * | every hour at 15 past the hour
*/15 * * * * | every 15 minutes
0 9 * * 1#2 | at 09:00 on the second Monday of the month
the last Friday of the month; every last Friday | on the last Friday of every month at 09:00
first business day of each month | on the 1st weekday of every month at 09:00
every 5 months on the 3rd | on the 3rd of every 5 months at 09:00
every year on the 4th Thursday of November | every year on the 4th Thursday of November at 09:00
the next three Mondays; Mondays for 3 weeks | every Monday at 09:00, until Monday 18 January 2027
every day until Friday at 9; at 9 for 3 days | every day at 09:00, until Friday 1 January 2027
every day next week; daily from 4 to 10 January | every day at 09:00, until Sunday 10 January 2027
every Monday through June | every Monday at 09:00, until Monday 28 June 2027
every 20 mins starting 3pm until 4pm | every 20 minutes, until Tuesday 29 December 2026 at 16:00
tomorrow at 9 and 5 | every day at 09:00 and 17:00, until Wednesday 30 December 2026 at 17:00
hourly | every hour
every 4 Sundays | every 4 weeks on Sunday at 09:00
every half hour | every 30 minutes
weekly; once a week | every week
on the first of every month; monthly on the 1st | on the 1st of every month at 09:00
the last day of each month; each month at the end | on the last day of every month at 09:00
the first Monday of every month | on the 1st Monday of every month at 09:00
every year on 14 October; every October 14th | every year on 14 October at 09:00
"""
REFUSED = """
01/02 | "1 February" or "2 January"
9am Narnia time; daily except holidays; morgen um 9 | not understood
Friday unless it rains; last Friday; 2 days ago; soon | not understood
at 5 at 6 | more than one time
today tomorrow | both
in 2 hours at 5pm | both a wait
Monday 5 January | "Monday 4 January 2027" or "Tuesday 5 January 2027"
30 February; at 9:75 | no such date
this morning; today at 9am | already passed
Monday and Thursday | "every monday and thursday" or "this monday and thursday"
every 3 days on Monday | cannot be kept
every aug 10 and 20 | schedule of its own
every week on the 4th day | its month
every second Tuesday | "every 2 weeks on Tuesday" or "the 2nd Tuesday of every month"
every Monday until June | "until Tuesday 1 June 2027" or "until Wednesday 30 June 2027"
every day starting 20 December | December 2026" or "starting Monday 20 December 2027"
9am tomorrow Sydney time | "Wednesday 30 December 2026" or "Thursday 31 December 2026"
every hour tomorrow | Between which hours
every Monday at 9 and Thursday at 5 | schedule of its own
every day 5000 times | from 1 to 1,000
every day until 1 May 9000 | within 100 years
every 31 April; 0 0 30 2 * | no such date
"""
FOUND = """
Tomorrow, could you nudge me about the bins at 7? | tomorrow at 7
Remind me in two hours to buy 2 lemons. | in 2 hours
I may call, so ping me at 5 p.m. about bus 42 | at 5 pm
At 6 remind me to run for 20 minutes; Remind me at six about tomorrow's lunch | at 6
Remind me on Friday morning to send my weekly report | on friday morning
Wake me at 6 tomorrow | at 6 tomorrow in the morning
Set a timer for ten minutes | 10 minutes
Every Monday and Thursday, tell me to water the ferns at 7am | every monday and thursday at 7am
Remind me to make dinner tonight | tonight
Remind me on the first of every month to pay rent | on the 1st of every month
my flight is at 9, remind me at 6; Remind me tomorrow that my flight is at 9 | None
buy 2 lemons; bus 42; I may call; look at 2 flats; she lives at 12 Elm Street; Good morning | None
call Sam at 555 1234; remind me in March at 5pm; I'm tired today, remind me at 9am | None
I sat in the sun; a table for 2; it is on the 3rd floor; that was 2 days ago | None
at 5 or 6; remind me at 9 on Diwali to call; remind me every school day at 8 | None
remind me 10 minutes before my meeting at 3pm; remind me daily at 9 except holidays | None
remind me mid-January at 9 to renew; remind me at 9 on the last day of term to go | None
remind me tomorrow between 2 and 3 to call; remind me to look tomorrow at dusk | None
remind me to call tomorrow after 5; every monday in 2028 remind me to plan | None
remind me at 5 it's time to go; remind me at 5 please not to forget | at 5
flea drops every four weeks, keep me on it | every 4 weeks
bug me every day until i do my taxes | every day
bins go out thursdays. nudge me every thursday at 8pm | thursdays every thursday at 8pm
Remind me an hour before 5pm | 1 hour before 5pm
every day at 6 remind me to run for 20 minutes | every day at 6
Remind me to take the tablets for 7 days, every 8 hours | for 7 days every 8 hours
remind me daily at 9 EST to water the plants until Friday | daily at 9 est until friday
remind me every day but Monday to run | every day but monday
remind me for the next 3 days at 9am to rest | for 3 days at 9am
"""


@pytest.mark.parametrize(("text", "due"), rows(ONCE))
def test_everyday_times_are_read(text, due):
    when = read_when(text, "Europe/London", NOW)
    assert (f"{when.due.astimezone(LONDON):%F %R}", when.repeats) == (due, False)


@pytest.mark.parametrize(("text", "said"), rows(REPEATS))
def test_everyday_repeats_are_read_and_said_back(text, said):
    when = read_when(text, "Europe/London", NOW)
    assert describe_repeat(when) == said


@pytest.mark.parametrize(("text", "cause"), rows(REFUSED))
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_when(text, "Europe/London", NOW)


@pytest.mark.parametrize(
    ("text", "hour", "due"),
    [("tonight", 21, "29 22:00"), ("at 6", 23, "30 06:00"), ("at 3", 23, "30 15:00")],
)
def test_the_hour_of_asking_settles_what_is_meant(text, hour, due):
    assert f"{read_when(text, 'UTC', NOW.replace(hour=hour)).due:%d %R}" == due


def test_every_other_day_keeps_its_hour_across_both_clock_changes():
    when = read_when("every other day at 9", "Europe/London", NOW)
    for _ in range(200):
        due = next_after(when, when.due).astimezone(LONDON)
        assert (due.hour, (due.date() - when.due.date()).days) == (9, 2)
        when = replace(when, due=due.astimezone(UTC))


@pytest.mark.parametrize(("message", "words"), rows(FOUND))
def test_time_words_are_found_in_a_sentence(message, words):
    assert str(find_when(message, NOW)) == words


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("in 70 minutes", "today (Tuesday 29 December) at 15:10"),
        ("8 January", "on Friday 8 January 2027 at 09:00"),
        ("weekdays at 7", "every weekday at 07:00, starting tomorrow (Wednesday 30 December)"),
        ("every 2h", "every 2 hours, starting today (Tuesday 29 December) at 16:00"),
        ("daily at 9 from 8 Jan", "every day at 09:00, starting on Friday 8 January 2027"),
        ("0 3 8 * *", "on the 8th of every month at 03:00, starting on Friday 8 January 2027"),
    ],
)
def test_a_description_holds_the_date_and_the_time(text, said):
    when = read_when(text, "Europe/London", NOW)
    assert describe(when, NOW) == f"{said}, Europe/London time"


@pytest.mark.parametrize("request_", [None, *REQUESTS])
def test_the_tuning_wordings_fall_due_at_the_right_times(request_):
    assert [case for case in cases("tuning") if judge(case, request_)[0] != "right"] == []


@pytest.mark.parametrize("request_", [None, *REQUESTS])
def test_the_blind_wordings_fall_due_at_the_right_times(request_):
    assert [case for case in cases("blind") if judge(case, request_)[0] != "right"] == []


def test_what_is_ambiguous_gets_a_question_that_names_the_choices():
    assert [case for case in cases("ambiguous") if judge(case, REQUESTS[0])[0] != "right"] == []


@pytest.mark.parametrize("text", [text for text, _ in rows(REPEATS + ONCE[1:]) if "#" not in text])
def test_a_description_reads_as_the_same_schedule(text):
    when = read_when(text, None, NOW)
    again = read_when(describe(when, NOW), None, NOW)
    is_elapsed = when.every and not when.every % 86400  # with an hour, it keeps to the clock
    assert firings(again)[: 3 if is_elapsed else None] == firings(when)[: 3 if is_elapsed else None]


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("the 30th of every month", ["2026-12-30 09:00", "2027-01-30 09:00", "2027-02-28 09:00"]),
        ("every 29 February", ["2027-02-28 09:00", "2028-02-29 09:00"]),
        ("daily at 1:30am from 27 March", ["2027-03-27 01:30", "2027-03-28 02:30"]),
        ("daily at 1:30am from 31 October 2027", ["2027-10-31 01:30", "2027-11-01 01:30"]),
        ("every other Friday night at 1", ["2027-01-02 01:00", "2027-01-16 01:00"]),
        ("quarterly", ["2027-03-29 09:00", "2027-06-29 09:00"]),
        ("every week on 5 January", ["2027-01-05 09:00", "2027-01-12 09:00"]),
    ],
)
def test_a_rule_meets_short_months_and_clock_changes(text, times):
    assert firings(read_when(text, None, NOW))[: len(times)] == times


@pytest.mark.parametrize("text", ["30 1 * * *", "every day at 1:30am"])
def test_the_hour_that_comes_twice_brings_no_second_run(text):
    first = datetime(2027, 10, 31, 0, 30, tzinfo=UTC)
    when = read_when(text, None, first - timedelta(minutes=5))
    assert when.due == first
    assert next_after(when, first + timedelta(minutes=40)) == first + timedelta(hours=25)


@pytest.mark.parametrize("text", [text for text, _ in rows(REPEATS) if "every other" in text])
def test_a_long_sleep_keeps_the_rhythm(text):
    when = read_when(text, None, NOW)
    times = firings(when)
    woken = datetime.fromisoformat(times[-2]).astimezone()
    assert f"{next_after(when, woken).astimezone():%F %R}" == times[-1]


MOVES = """
every Monday at 7pm > Thursday | every Thursday at 19:00
every Monday at 7pm > Thursday at 8am | every Thursday at 08:00
30 8 * * 1 > Friday | every Friday at 08:30
every week > Friday | every Friday at 14:00
weekdays at 7 > at 8:15 | every weekday at 08:15
weekdays at 7 > every Saturday | every Saturday at 07:00
every other Monday at 7pm > Tuesday | every other Tuesday at 19:00
the 1st of every month > the 5th | on the 5th of every month at 09:00
the last Friday of the month > Thursday | on the last Thursday of every month at 09:00
every year on 3 May at noon > 4 June | every year on 4 June at 12:00
Mondays, 3 times > Thursday | every Thursday at 09:00, until Thursday 14 January 2027
daily at 9 until 8 January > at 10 | every day at 10:00, until Friday 8 January 2027
daily at 9 > until Friday | every day at 09:00, until Friday 1 January 2027
daily at 9 > starting Monday | every day at 09:00
every 2 hours > at 5pm | every 2 hours
"""


@pytest.mark.parametrize(("request_", "said"), rows(MOVES))
def test_a_moved_repeat_still_repeats(request_, said):
    old, words = request_.split(" > ")
    new = read_when(moved(read_when(old, None, NOW), words, NOW), None, NOW)
    assert describe_repeat(new) == said


@pytest.mark.parametrize(
    "request_",
    [
        "every day at 9 > Friday",
        "every Monday at 9 > tomorrow",
        "Mondays and Thursdays > Friday",
        "twice a day > at 10",
        "0 9 * * 1#2 > Friday",
    ],
)
def test_a_move_that_fits_no_repeat_is_asked_about(request_):
    old, words = request_.split(" > ")
    with pytest.raises(InvalidInputError, match=r"It repeats .*\?"):
        moved(read_when(old, None, NOW), words, NOW)


@pytest.mark.parametrize(
    ("old", "by", "times"),
    [
        ("every Monday at 7pm", "1 day", ["2027-01-05 19:00", "2027-01-12 19:00"]),
        ("every other Sunday at 23:30", "1 hour", ["2027-01-04 00:30", "2027-01-18 00:30"]),
        ("every 2 hours", "30 minutes", ["2026-12-29 16:30", "2026-12-29 18:30"]),
    ],
)
def test_a_repeat_that_is_put_back_still_repeats(old, by, times):
    words = shifted(read_when(old, None, NOW), length_of(by), 1)
    assert firings(read_when(words, None, NOW))[:2] == times


PIECES = [text for text, _ in rows(ONCE + REPEATS[1:] + REFUSED[1:])]
JOINTS = [" ", ", ", " starting ", " until ", " for ", " except ", " from ", " before ", " and "]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(JOINTS)), max_size=3))
def test_any_jumble_is_refused_plainly_or_gives_a_schedule_that_runs(pairs):
    text = "".join(piece + joint for piece, joint in pairs).rsplit(" ", 2)[0]
    find_when(f"Remind me {text} to go", NOW)
    try:
        when = read_when(text, None, NOW)
    except InvalidInputError:
        return
    assert when.due > NOW and describe(when, NOW)
    assert (next_after(when, when.due) or datetime.max.replace(tzinfo=UTC)) > when.due
