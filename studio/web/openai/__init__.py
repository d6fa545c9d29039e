"""OpenAI's API for chat completions, with a graph in the place of each model."""
