"""The owner corrects the agent in chat: that is feedback, and may be a rule from then on."""
