"""What the model is shown: the budget, the tool listing, the preamble, and assembling them."""
