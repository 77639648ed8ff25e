"""How often a search of facts finds the evidence for a question.

    python -m benchmarks.fact_recall [FILE]

FILE holds conversations from LoCoMo (Maharana et al., ACL 2024), with its authors' questions and labels. Its licence is
non-commercial, so it is not part of this project. Each turn stands for one fact, and each conversation for one memory.
Recall@10 is the mean share of a question's evidence among the ten best matches.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

from autolab.memory.search import rank, terms

TARGET = 0.56
TOP = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, default=Path("../shared/samples/locomo3.json"))
    file = parser.parse_args().file
    if not file.is_file():
        sys.exit(f"There is no {file}. Give the path of the conversations.")
    shares, seconds = [], []
    for conversation in json.loads(file.read_text(encoding="utf-8")):
        facts = {turn["id"]: terms(turn["text"]) for turn in conversation["turns"]}
        for question in conversation["questions"]:
            started = time.process_time()
            best = list(rank(question["question"], facts))[:TOP]
            seconds.append(time.process_time() - started)
            shares.append(statistics.mean(turn in best for turn in question["evidence"]))
        print(f"{len(facts)} facts, {len(conversation['questions'])} questions")
    recall = statistics.mean(shares)
    print(f"recall@{TOP} {recall:.3f} over {len(shares)} questions, against a target of {TARGET}")
    print(f"{statistics.mean(seconds) * 1000:.1f} ms of processor time for a search")
    sys.exit(recall < TARGET)


if __name__ == "__main__":
    main()
