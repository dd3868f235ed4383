"""Update the Spanish texts, and print those still untranslated as JSON.

Fill in that JSON, and pass the file back to this command.
"""

import argparse
import json
import sys
from pathlib import Path

from app.translations.catalogue import update_catalogue

parser = argparse.ArgumentParser(prog="python -m app.translations", description=__doc__)
parser.add_argument("filled", nargs="?", type=Path, help="a JSON object: English text -> Spanish")
additions_path = parser.parse_args().filled
untranslated = update_catalogue(json.loads(additions_path.read_bytes()) if additions_path else {})
listing = json.dumps(dict.fromkeys(untranslated, ""), ensure_ascii=False, indent=0)
sys.stdout.buffer.write(f"{listing}\n".encode())
