from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from lucy.agent.schedules.when import When, describe, find_when, next_after, read_when
from lucy.errors import InvalidInputError

LONDON = ZoneInfo("Europe/London")
NOW = datetime(2026, 12, 29, 14, tzinfo=LONDON)  # A Tuesday.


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
at the end of the month | 2026-12-31 09:00
"""
REPEATS = """
weekdays at 9am; Monday to Friday at 9; every weekday morning | every weekday at 09:00
every morning; daily at 9; mornings | every day at 09:00
each Monday and Thursday at 7; Mondays and Thursdays at 7am | every Monday and Thursday at 07:00
every Mon, Wed and Fri at 6pm | every Monday, Wednesday and Friday at 18:00
Sundays; weekly on Sunday | every Sunday at 09:00
every Friday at midnight | every Saturday at 00:00
nightly; every evening at 8 | every day at 20:00
every day at 9am and 5pm | every day at 09:00 and 17:00
every other day; every other day at 9 | every 2 days
every other Monday; fortnightly | every 2 weeks
hourly | every hour
every half hour | every 30 minutes
weekly; once a week | every week
on the first of every month; monthly on the 1st | on the 1st of every month at 09:00
the last day of each month | on the last day of every month at 09:00
the first Monday of every month | on the 1st Monday of every month at 09:00
every year on 14 October; every October 14th | every year on 14 October at 09:00
"""
REFUSED = """
01/02 | day or the month first
tomorrow at 9 EST; Friday unless it rains; last Friday; 2 days ago; soon | not understood
at 5 at 6 | more than one time
today tomorrow | both
in 2 hours at 5pm | both a wait
Monday 5 January | do not agree
30 February; at 9:75 | no such date
this morning; today at 9am | already passed
Monday and Thursday | several days
every hour on weekdays | cannot be kept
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
Remind me an hour before 5pm; remind me at 9 EST; every day except Sunday; at 5 or 6 | None
"""


@pytest.mark.parametrize(("text", "due"), rows(ONCE))
def test_everyday_times_are_read(text, due):
    when = read_when(text, "Europe/London", NOW)
    assert (f"{when.due.astimezone(LONDON):%F %R}", when.every, when.cron) == (due, None, None)


@pytest.mark.parametrize(("text", "said"), rows(REPEATS))
def test_everyday_repeats_are_read_and_said_back(text, said):
    when = read_when(text, "Europe/London", NOW)
    assert describe(when.due, when.every, when.cron, NOW).startswith(f"{said}, starting ")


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
        when = When(due.astimezone(UTC), when.zone, when.every, when.cron)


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
        (
            "*/5 3 8 * *",
            'on the schedule "*/5 3 8 * *", starting on Friday 8 January 2027 at 03:00',
        ),
    ],
)
def test_a_description_holds_the_date_and_the_time(text, said):
    when = read_when(text, "Europe/London", NOW)
    assert describe(when.due, when.every, when.cron, NOW) == said
