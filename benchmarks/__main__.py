"""`python -m benchmarks [NAME ...]` measures the profile that the environment selects."""

import argparse
import json
from dataclasses import asdict

from benchmarks import chunks, files, idle, latency, pages, patches, streams, webhook
from benchmarks.bench import PROFILE, RESULTS, Bench

BENCHMARKS = {
    "stream": streams.one_fast_stream,
    "webhook": webhook.measure,
    "latency": latency.to_sockets,
    "first-text": latency.to_first_text,
    "crowd": streams.many_slow_streams,
    "chunks": chunks.measure,
    "patches": patches.measure,
    "lists": pages.lists,
    "conversation": pages.conversation,
    "file": files.measure,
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
    for name in names:
        with Bench() as bench:
            figures = list(BENCHMARKS[name](bench))
        print(*figures, sep="\n", flush=True)
        (RESULTS / f"{PROFILE}-{name}.json").write_text(json.dumps([*map(asdict, figures)]))


main()
