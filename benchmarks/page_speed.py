"""How long a report's page takes to draw its first frame in headless Chromium.

    python benchmarks/page_speed.py bazel-bin/tools/hloprof [INPUT]

Without an input, the page is of a chain of 50,000 instructions, each from a line of its own.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e"))

from browser import Browser
from test_html import chain

FIRST_FRAME = """new Promise((done) => requestAnimationFrame(
    () => setTimeout(() => done(performance.now() / 1000))))"""


def main(binary: str, source: str = "-") -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        command = [binary, "report", source, "--device", "l4", "-o", page]
        subprocess.run(command, input=chain(50_000).encode(), check=True)
        first, later = [], []
        for number in range(5):
            browser = Browser(Path(folder) / str(number))
            for times in (first, later, later):
                browser.open(page)
                times.append(browser.run(FIRST_FRAME))
            rows = browser.texts("#table [role=status]")[0].split()[0]
            browser.close()
        print(f"{rows} rows, {page.stat().st_size / 1e6:.0f} MB")
    for title, times in [("In a browser that has just started", first), ("After that", later)]:
        print(
            f"{title}: {min(times):.2f} to {max(times):.2f} s, "
            f"median {statistics.median(times):.2f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:] if len(sys.argv) > 1 else sys.exit(__doc__))
