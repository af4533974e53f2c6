"""`python -m benchmarks [NAME ...]` measures the profile that the environment selects."""

import argparse
import json
import sys
import traceback
from dataclasses import asdict

from benchmarks import (
    chunks,
    files,
    idle,
    latency,
    pages,
    patches,
    paused,
    readers,
    sends,
    storage,
    streams,
    team,
    webhook,
)
from benchmarks.bench import PROFILE, RESULTS, Bench

BENCHMARKS = {
    "team": team.measure,
    "most-people": team.most_people,
    "shares": team.shares,
    "stream": streams.one_fast_stream,
    "webhook": webhook.measure,
    "latency": latency.to_sockets,
    "first-text": latency.to_first_text,
    "crowd": streams.many_slow_streams,
    "sends": sends.burst,
    "batch": sends.opening_batch,
    "paused": paused.measure,
    "chunks": chunks.measure,
    "patches": patches.measure,
    "lists": pages.lists,
    "conversation": pages.conversation,
    "long-answer": pages.long_answer,
    "long-task": pages.long_task,
    "file": files.measure,
    "storage": storage.measure,
    "readers": readers.measure,
    "idle": idle.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"There is no benchmark named {', '.join(unknown)}.")

    print(f"| {PROFILE} | Taskbay | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    RESULTS.mkdir(exist_ok=True)
    if failed := [name for name in names if not run(name)]:
        sys.exit(f"These failed: {', '.join(failed)}.")


def run(name: str) -> bool:
    """Whether it ran to its end. Its failure spares the others."""
    results, figures = RESULTS / f"{PROFILE}-{name}.json", []
    results.unlink(missing_ok=True)
    try:
        with Bench() as bench:
            for figure in BENCHMARKS[name](bench):
                print(figure, flush=True)
                figures.append(asdict(figure))
    except Exception:
        traceback.print_exc()
        return False
    results.write_text(json.dumps(figures))
    return True


main()
