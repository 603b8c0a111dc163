"""Generated papers. Words follow Zipf's law, and any sentence can be made again from its place alone."""

import random
from itertools import accumulate, product

SENTENCES = 400
"""About 8,000 words and 55 kB: a journal paper of a dozen pages."""
SENTENCES_PER_PARAGRAPH = 5
FUNCTION_WORDS = ["the", "of", "and", "in", "to", "a", "is", "for", "with", "that", "by", "as", "on", "from", "at"]
SUBJECT_WORDS = ["radiation", "surface", "temperature", "heat", "model", "flux", "emission", "medium", "scattering"]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aiou"]
INVENTED_WORDS = random.Random(0).sample(["".join(parts) + "n" for parts in product(SYLLABLES, repeat=3)], 50_000)
VOCABULARY = FUNCTION_WORDS + SUBJECT_WORDS + INVENTED_WORDS
CUMULATIVE_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def words(seed: int, count: int) -> str:
    return " ".join(random.Random(seed).choices(VOCABULARY, cum_weights=CUMULATIVE_WEIGHTS, k=count))


def sentence(paper: int, index: int) -> str:
    return words(paper * (SENTENCES + 1) + index, 14 + index % 13).capitalize() + "."


def paper_text(paper: int) -> str:
    title = "On " + words(paper * (SENTENCES + 1) + SENTENCES, 9)
    starts = range(0, SENTENCES, SENTENCES_PER_PARAGRAPH)
    paragraphs = (
        " ".join(sentence(paper, start + step) for step in range(SENTENCES_PER_PARAGRAPH)) for start in starts
    )
    return "\n\n".join([title, *paragraphs]) + "\n"
