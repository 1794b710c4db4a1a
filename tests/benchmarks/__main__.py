"""`python tests/benchmarks [CASE ...]` prints a Markdown table. Run it on an idle machine."""

import importlib
import sys
from pathlib import Path

here = Path(__file__).parent
sys.path.insert(0, str(here.parent))

from timing import CASES  # noqa: E402

for path in sorted(here.glob("time_*.py")):
    importlib.import_module(path.stem)


def seconds(value):
    return "" if value is None else f"{1000 * value:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


if unknown := set(sys.argv[1:]) - set(CASES):
    sys.exit(f"No case {unknown.pop()}. Choose from: {' '.join(CASES)}")
print("| Work | Voxelsieve | Peer | Peer's time | Times faster | Target | Floor |\n|---|--:|---|--:|--:|---|--:|")
for name in sys.argv[1:] or CASES:
    for row in CASES[name]():
        ratio = "" if row.peer is None else f"{row.peer / row.ours:,.{int(row.peer < 10 * row.ours)}f}"
        cells = (row.work, seconds(row.ours), row.peer_name, seconds(row.peer), ratio, row.target, seconds(row.floor))
        print(f"| {' | '.join(cells)} |", flush=True)
