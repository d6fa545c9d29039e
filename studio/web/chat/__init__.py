"""The chat page for end users, who see a conversation and nothing of the graph behind it."""
