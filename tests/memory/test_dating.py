from datetime import UTC, datetime

import pytest

from lucy.memory.search.dating import with_dates

SAID = datetime(2023, 5, 8, 14, tzinfo=UTC)  # A Monday.
REWRITTEN = """
I went yesterday | I went on 7 May 2023
Yesterday I went. | On 7 May 2023 I went.
Yesterday was hard | 7 May 2023 was hard
I moved in yesterday | I moved in on 7 May 2023
ill since yesterday | ill since 7 May 2023
yesterday's game | 7 May 2023's game
The operation is tomorrow. | The operation is on 9 May 2023.
the day after tomorrow | on 10 May 2023
We fly tonight | We fly on the night of 8 May 2023
I ran this morning | I ran on the morning of 8 May 2023
I saw her last night | I saw her on the night of 7 May 2023
I went last Friday | I went on Friday 5 May 2023
I went last Fri | I went on Friday 5 May 2023
See you next Friday | See you on Friday 12 May 2023 or the Friday after
from today to tomorrow | from 8 May 2023 to 9 May 2023
I fell earlier this week | I fell the week of 8 May 2023
I went last week | I went the week before 8 May 2023
We camped last weekend | We camped the weekend before 8 May 2023
We camped this weekend | We camped the weekend before 8 May 2023
We're camping this weekend | We're camping the weekend after 8 May 2023
I move next month | I move in June 2023
I painted it last year | I painted it in 2022
We met three years ago | We met in 2020
We met about three years ago | We met about three years before 8 May 2023
We met two or three years ago | We met two or three years before 8 May 2023
It broke two days ago | It broke on 6 May 2023
It broke a few days ago | It broke a few days before 8 May 2023
It broke two weeks ago | It broke two weeks before 8 May 2023
I saw him on Thursday | I saw him on Thursday 4 May 2023
I'm seeing him on Thursday | I'm seeing him on Thursday 11 May 2023
My exam is in two weeks | My exam is two weeks after 8 May 2023
I'll go in three days | I'll go on 11 May 2023
We wed last August | We wed in August 2022
We went last summer | We went in the summer before May 2023
busy for the past two weeks | busy for the two weeks before 8 May 2023
"""
UNTOUCHED = """
the last week of term
It was my last year at school
I swim on Thursday
I swim on Thursdays
I was told it is on Thursday
I saw him on Thursday 4 May
I read it in two days
It's the best film in ten years
I read USA Today
This may hurt
see example.org/today and date.today()
"""


@pytest.mark.parametrize("row", REWRITTEN.strip().splitlines())
def test_relative_times_become_dates_that_stay_true(row):
    text, dated = row.split(" | ")
    assert with_dates(text, SAID) == dated
    assert with_dates(dated, SAID.replace(year=2030)) == dated


@pytest.mark.parametrize("text", UNTOUCHED.strip().splitlines())
def test_what_is_not_clearly_relative_is_left_alone(text):
    assert with_dates(text, SAID) == text
