"""How fast large documents are read, and how fast, and in how much memory, those past a limit are refused.

Each line has a new reader process, whose start is in the time. The memory is that process's peak.
"""

import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter, sleep

import psutil
from PIL import Image

from studio.documents import isolation, limits
from studio.documents.pages import picture_for_model
from studio.documents.text import pages_of
from studio.errors import InputError
from tests.documents import pdf
from tests.reading import samples

MB = 2**20
REFUSAL_SECONDS, SMALL_FILES, MOST_GROWTH = 10, 1000, 10
PAGE = "The quick brown fox jumps over the lazy dog, and then it runs on over the hill.\n" * 45


def photo():
    return samples.saved(Image.linear_gradient("L").resize((16_320, 12_240)).convert("RGB"), "JPEG")


def deck():
    def fill(slides):
        for number in range(300):
            slides.slides.add_slide(slides.slide_layouts[5]).shapes.title.text = f"Slide {number}"

    return samples.slides(fill)


def sheet(rows):
    def fill(book):
        cells = book.add_worksheet()
        for row in range(rows):
            cells.write_row(row, 0, range(10))

    return samples.workbook(fill)


READ = {
    "a manual of 2,000 pages": (pages_of, lambda: pdf(*[PAGE] * 2000)),
    "300 slides": (pages_of, deck),
    "a sheet of 500,000 cells": (pages_of, lambda: sheet(50_000)),
    "a JPEG of 200 megapixels": (picture_for_model, photo),
    "a PNG of 200 megapixels": (picture_for_model, lambda: samples.black_png(16_320, 12_240, rgba=True)),
}
REFUSED = {
    "a PDF of 50,000 pages": (pages_of, lambda: samples.blank_pages(50_000)),
    "a PNG of 2,500 megapixels": (picture_for_model, lambda: samples.black_png(50_000, 50_000)),
    "a sheet of a million cells": (pages_of, lambda: sheet(100_000)),
    "Word, 1 GB unpacked": (pages_of, lambda: samples.swollen_word(1024)),
    "a PDF, 3 GB unpacked": (pages_of, lambda: samples.swollen_pdf(3072)),
}


def measure(function, data):
    """Run in a process of its own, so that no earlier reader's peak counts."""
    arguments, began, outcome = samples.given(data, "file"), perf_counter(), "read"
    try:
        function(*arguments)
    except InputError as error:
        outcome = type(error).__name__
    seconds, isolation.IDLE_SECONDS = perf_counter() - began, 0
    while psutil.Process().children():
        sleep(0.05)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return outcome, seconds, peak


def report(cases):
    for name, (function, make) in cases.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            outcome, seconds, peak = process.submit(measure, function, make()).result()
        print(f"  {name:<30}{seconds:>7.2f} s{peak / MB:>7.0f} MB  {outcome}")
        yield outcome, seconds, peak


def report_small_files():
    files = [samples.given(pdf(f"Invoice {number}"), "a.pdf") for number in range(SMALL_FILES)]
    pages_of(*files[0])
    reader = psutil.Process(isolation.isolated(os.getpid))
    before, began = reader.memory_info().rss, perf_counter()
    for file in files:
        pages_of(*file)
    seconds, growth = perf_counter() - began, (reader.memory_info().rss - before) / MB
    print(f"{SMALL_FILES:,} small PDFs (target: one reader, which grows by at most {MOST_GROWTH} MB)")
    print(f"  {'one after another':<30}{seconds:>7.2f} s{growth:>7.1f} MB")
    return growth <= MOST_GROWTH


def main():
    print("Large files (target: all are read)")
    met = [outcome == "read" for outcome, _, _ in report(READ)]
    print(f"Files past a limit (target: refused in {REFUSAL_SECONDS} s and {limits.size(limits.MEMORY_CAP)})")
    for outcome, seconds, peak in report(REFUSED):
        met.append(outcome == "FileTooLarge" and seconds <= REFUSAL_SECONDS and peak <= limits.MEMORY_CAP)
    return not all([*met, report_small_files()])


if __name__ == "__main__":
    sys.exit(main())
