"""A router that moves only by commands."""

import re

from studio import END, Command

WEATHER_WORDS = {"weather", "rain", "snow", "sun", "sunny", "wind", "storm", "forecast", "temperature"}


def start(state):
    """Tidy the query."""
    return Command(goto="classify", update={"query": " ".join(state["query"].split())})


def classify(state):
    """Send the query to the desk that its words suggest."""
    if WEATHER_WORDS & set(re.findall(r"\w+", state["query"].lower())):
        return Command(goto="weather", update={"intent": "weather"})
    return Command(goto="general", update={"intent": "general"})


def weather(state):
    return Command(goto=END, update={"reply": f"The weather desk has your question: {state['query']}"})


def general(state):
    return Command(goto=END, update={"reply": f"The general desk has your question: {state['query']}"})
