"""The slips that people make in JSON: forgiving those that have one meaning, and explaining the others."""

import re

from pydantic import BaseModel, ValidationError

_COMMAS = re.compile(r'(?P<string>"(?:\\.|[^"\\])*+"?)|(?P<spare>,(?=\s*[\]}]))|(?P<last>}(?=\s*{))')


def with_right_commas(text: str) -> str:
    """Moving or deleting a list's last line leaves a comma too many or too few."""
    return _COMMAS.sub(lambda found: "" if found["spare"] else "}," if found["last"] else found[0], text)


def way_out(error: ValidationError, text: str, kind: type[BaseModel]) -> str:
    fault = error.errors()[0]
    if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
        return f"Its fields are {', '.join(name for name in kind.model_fields if name != 'format')}"
    if fault["type"] != "json_invalid":
        return "Mend that"
    if "invalid escape" in fault["msg"]:
        return "In the name of a file, write / in place of \\"
    number, lines = re.search(r"line (\d+)", fault["msg"]), text.split("\n")
    line = lines[int(number[1]) - 1].strip() if number else ""
    if re.search("[\u201c-\u201e]", line):
        return 'That line has curly quotes, where JSON needs straight ones (")'
    return f"Look for a missing comma, quote or bracket in or just before: {line:.80}"
