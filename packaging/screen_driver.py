"""Black-box control of the Wine display: OCR locates text, and xdotool clicks it."""

import csv
import itertools
import subprocess
import sys
import time
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from wine import WinePrefix, build_chroot_command

OCR_SCALE = 3
FIND_TIMEOUT_SECONDS = 120
SPARSE_TEXT_MODE, TEXT_BLOCK_MODE = 11, 6  # Tesseract's page segmentation modes.
# (threshold in %, negate, mode). Tesseract needs dark text on a light area. Only the lower
# threshold removes the buttons' borders, which hide some labels, but it also erodes small text.
# The sparse mode can miss a label beside a filled button.
OCR_PASSES = (
    (58, False, SPARSE_TEXT_MODE),
    (58, True, SPARSE_TEXT_MODE),
    (45, False, SPARSE_TEXT_MODE),
    (45, False, TEXT_BLOCK_MODE),
)


def normalize_word(word: str) -> str:
    """Return `word` in lower case, without the accents and punctuation that OCR misreads."""
    return (
        unicodedata.normalize("NFKD", word.lower()).encode("ascii", "ignore").decode().strip(",.:")
    )


@dataclass(frozen=True)
class ScreenDriver:
    """Drives the display of `wine`, and writes screenshots to `directory`."""

    wine: WinePrefix
    directory: Path

    def _run_command(self, *command: object) -> str:
        command_line = build_chroot_command(
            *command, DISPLAY=self.wine.display, OMP_THREAD_LIMIT="1"
        )
        return subprocess.run(
            command_line, check=True, capture_output=True, encoding="utf-8"
        ).stdout

    def save_screenshot(self, name: str) -> Path:
        """Save the display as `<name>.png`, and return the file's path."""
        screenshot = self.directory / f"{name}.png"
        self._run_command("import", "-window", "root", screenshot)
        return screenshot

    def _recognize_words(
        self, threshold: int, negate: bool, mode: int
    ) -> list[tuple[str, int, int]]:
        screenshot = self.save_screenshot("latest")
        thresholded = self.directory / "text.png"
        filters = (
            "-colorspace",
            "Gray",
            "-resize",
            f"{OCR_SCALE}00%",
            "-threshold",
            f"{threshold}%",
        )
        negation = ("-negate",) if negate else ()
        self._run_command("convert", screenshot, *filters, *negation, thresholded)
        table = self._run_command(
            "tesseract", thresholded, "-", "-l", "spa+eng", "--psm", mode, "tsv"
        ).splitlines()
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [
            (
                normalize_word(row["text"]),
                int(row["left"]) // OCR_SCALE + 4,
                int(row["top"]) // OCR_SCALE + 4,
            )
            for row in rows
            if row["text"].strip()
        ]

    def wait_for_text(self, phrase: str, min_count: int = 1) -> list[tuple[int, int]]:
        """Wait for `min_count` occurrences of `phrase`, and return their (x, y) from the top down.

        Exits with an error after `FIND_TIMEOUT_SECONDS`.
        """
        expected_words = [normalize_word(word) for word in phrase.split()]
        deadline, passes = time.monotonic() + FIND_TIMEOUT_SECONDS, itertools.cycle(OCR_PASSES)
        while time.monotonic() < deadline:
            words = self._recognize_words(*next(passes))
            positions = [
                (x, y)
                for index, (_, x, y) in enumerate(words)
                if [text for text, _, _ in words[index : index + len(expected_words)]]
                == expected_words
            ]
            if len(positions) >= min_count:
                return sorted(positions, key=lambda position: position[1])
            time.sleep(1)
        sys.exit(f"FAILED: '{phrase}' is not on the screen: see {self.directory / 'latest.png'}")

    def tap_position(self, position: tuple[int, int]) -> None:
        """Click the pixel at `position`, an (x, y) pair."""
        self._run_command("xdotool", "mousemove", *position, "click", 1, "sleep", 1)

    def tap_text(self, phrase: str) -> None:
        """Click the topmost occurrence of `phrase`."""
        self.tap_position(self.wait_for_text(phrase)[0])
