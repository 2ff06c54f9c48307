"""What `benchmarks.speed` prepares before it times anything: MSRP's pairs, and the int8 peers named."""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.corpora import load_corpus
from benchmarks.peer_onnx import QuantisedPeer
from benchmarks.peers import Peer


def main() -> None:
    splits = load_corpus("msrp").splits
    pairs = [pair for split in splits.values() for pair in zip(split.text_a, split.text_b, strict=True)]
    Path("pairs.json").write_text(json.dumps(pairs))
    train = splits["train"]
    rows = zip(train.text_a, train.text_b, train.labels, strict=True)
    lines = (json.dumps({"text_a": a, "text_b": b, "label": label}) + "\n" for a, b, label in rows)
    Path("train.jsonl").write_text("".join(lines))
    for key in sys.argv[1:]:
        peer, sample = Peer(key), pairs[:32]
        expected = peer.logits(peer.encode(*zip(*sample, strict=True)))[:, 0]
        if np.corrcoef(QuantisedPeer(key).score(sample), expected)[0, 1] < 0.98:
            raise SystemExit(f"The int8 {key} doesn't score like the original, so its speed means nothing.")


if __name__ == "__main__":
    main()
