"""One module for each way of turning judged episodes into lessons."""
