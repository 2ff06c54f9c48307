"""What `benchmarks.speed` prepares before it times anything: MSRP's pairs as JSON, and the int8 peers."""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.corpora import load_corpus
from benchmarks.peer_onnx import QuantisedPeer
from benchmarks.peers import PEERS, Peer


def main() -> None:
    splits = load_corpus("msrp").splits.values()
    pairs = [pair for split in splits for pair in zip(split.text_a, split.text_b, strict=True)]
    Path(sys.argv[1]).write_text(json.dumps(pairs))
    for key in PEERS:
        peer, sample = Peer(key), pairs[:32]
        expected = peer.logits(peer.encode(*zip(*sample, strict=True)))[:, 0]
        if np.corrcoef(QuantisedPeer(key).score(sample), expected)[0, 1] < 0.98:
            raise SystemExit(f"The int8 {key} doesn't score like the original, so its speed means nothing.")


if __name__ == "__main__":
    main()
