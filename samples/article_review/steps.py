import re

ENOUGH_WORDS = 60
LONG_SENTENCE = 25


def grade(state):
    """Score the draft from 0 to 1 for its length and its short sentences, and say what would raise that."""
    words = len(state["draft"].split())
    sentences = [part.split() for part in re.split(r"[.!?]+", state["draft"]) if part.strip()]
    long = sum(len(sentence) > LONG_SENTENCE for sentence in sentences)
    score = min(words / ENOUGH_WORDS, 1) * (1 - long / max(len(sentences), 1))
    update = {"score": round(score, 2)}
    if words < ENOUGH_WORDS:
        update["reviews"] = {"by": "grade", "comment": f"Write {ENOUGH_WORDS} words or more, not {words}."}
    elif long:
        update["reviews"] = {"by": "grade", "comment": f"Keep each sentence within {LONG_SENTENCE} words."}
    return update


def publish(state):
    return {"article": f"# {state['topic'].capitalize()}\n\n{state['draft']}"}
