"""Words, sentences, syllables, and what can be worked out from them."""

import re
import unicodedata
from collections import Counter

SHORTEST_PHRASE, LONGEST_PHRASE = 3, 30

_CJK = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each character counts as a word
_WORD = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+(?:(?:['’.\-]|(?<=\d)[,:](?=\d))[^\W_{_CJK}]+)*")
_FULL_STOP = re.compile(r"(?<![.!?…])[.!?…]+[\"'”’)\]]*\s+|[。！？]+")
_ABBREVIATION = re.compile(r"\b(Mrs?|Ms|Dr|Prof|St|Fig|vs|cf|e\.g|i\.e|[A-HJ-Z])\.\s+$")
_FILLER = re.compile(
    "a|an|and|are|as|at|be|but|by|for|from|has|have|if|in|is|it|not|of|on|or|that|the|there|this|to|was|we|"
    "were|will|with|you"
)
# A syllable is a run of vowels, but for those that are silent and those that are spoken apart.
_SILENT = re.compile(
    r"[aeiouy][^aeiouy]+(?<![^aeiouyl]l)(?<![^aeiouyr]r)e$|[aeiouy][^aeiouy]*[^aeiouytd](?<![^aeiouylr]l)ed$"
    r"|[aeiouy][^aeiouy]*[^aeiouyscxzg](?<![cs]h)(?<![^aeiouyl]l)es$|[aeiouy][^aeiouy]+[gq]ues?$"
    r"|[aeiouy][^aeiouyl]e(?=ly$|ment|less|ful|ness)"
)
_APART = re.compile(
    r"(?<![cgst])i[ao](?!n$)|[ct]iat|[^cgst]i(?=[ao]n$)|[^gq]u[ao]|[aeiouy]ing$|sm$|[dlrv]ier$|iet|[^aeiou]n't$"
)


def words_in(text):
    return _WORD.findall(text)


def sentences_in(paragraph):
    sentences, start = [], 0
    for stop in _FULL_STOP.finditer(paragraph):
        end = stop.end()
        if not paragraph[end : end + 1].islower() and not _ABBREVIATION.search(
            paragraph[max(0, end - 8) : end]
        ):
            sentences.append(paragraph[start:end])
            start = end
    return [each.strip() for each in (*sentences, paragraph[start:]) if words_in(each)]


def syllables_in(word):
    plain = unicodedata.normalize("NFD", word.lower().replace("’", "'").replace("é", "ay"))
    total = 0
    for part in re.sub(r"[^a-z'-]", "", plain)[:60].removesuffix("'s").split("-"):
        runs = len(re.findall(r"[aeiouy]+", part))
        total += max(1, runs - len(_SILENT.findall(part)) + len(_APART.findall(part)))
    return total


def readability(sentences):
    """Flesch reading ease and Flesch-Kincaid grade. None for a text that is not in Latin letters."""
    words = [word for sentence in sentences for word in words_in(sentence)]
    if 2 * sum(bool(re.search("[A-Za-z0-9]", word)) for word in words) <= len(words):
        return None
    words_a_sentence = len(words) / len(sentences)
    syllables_a_word = sum(syllables_in(word) * times for word, times in Counter(words).items()) / len(words)
    return {
        "ease": round(206.835 - 1.015 * words_a_sentence - 84.6 * syllables_a_word, 1),
        "grade": round(0.39 * words_a_sentence + 11.8 * syllables_a_word - 15.59, 1),
    }


def repeated_phrases(sentences):
    """Most repeated first. A phrase that only ever comes within a longer one is left out."""
    lines = Counter(tuple(words_in(sentence.lower().replace("’", "'"))) for sentence in sentences)
    places = [(line, start, times) for line, times in lines.items() for start in range(len(line))]
    found = {}
    for size in range(SHORTEST_PHRASE, LONGEST_PHRASE + 1):
        places = [(line, start, times) for line, start, times in places if start + size <= len(line)]
        counts = Counter()
        for line, start, times in places:
            counts[line[start : start + size]] += times
        places = [
            (line, start, times) for line, start, times in places if counts[line[start : start + size]] > 1
        ]
        for phrase, times in counts.items():
            if times > 1:
                found[phrase] = times
                for part in (phrase[1:], phrase[:-1]):
                    if found.get(part) == times:
                        del found[part]
    telling = [phrase for phrase in found if _is_telling(phrase, found)]
    telling.sort(key=lambda phrase: (-found[phrase], -len(phrase)))
    return [{"phrase": " ".join(phrase), "times": found[phrase]} for phrase in telling]


def _is_telling(phrase, found):
    """It is more than small words, and more than another phrase with a small word at one end."""
    small = [bool(_FILLER.fullmatch(word)) for word in phrase]
    return not (all(small) or (small[0] and phrase[1:] in found) or (small[-1] and phrase[:-1] in found))
