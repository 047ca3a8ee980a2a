"""Numbers and truths as people write them: "1,500", "-2.5", "twenty-five", "yes"."""

import re
from contextlib import suppress

TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBER = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+|(?=\.\d))(\.\d+)?")


def numbers(text: str) -> set[int | float]:
    """What all of `text` may mean: nothing if it is no number."""
    text = text.replace("−", "-")
    if found := _NUMBER.fullmatch(text):
        return {(float if found[1] else int)(text.replace(",", ""))}
    if len(text) > 2 and text[0].isalpha():  # the library reads the letter o as zero
        from text_to_num import text2num

        with suppress(ValueError):
            return {text2num(text, "en")}
    return set()
