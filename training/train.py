"""Trains the name model and writes its weights."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from spanloom_ingestion.redaction.names.model import WEIGHTS
from training.dataset import Sources, to_inputs
from training.lexicon import gather
from training.network import Network, export

BATCH = 512
LEARNING_RATE = 4e-3


def loss_of(network: Network, features: list[torch.Tensor], kinds: torch.Tensor, cases: torch.Tensor) -> torch.Tensor:
    scores, priors = network(*features)
    is_person = kinds == 0
    in_context = binary_cross_entropy_with_logits(scores[:, 0], is_person.float())
    alone = binary_cross_entropy_with_logits(priors.gather(1, cases[:, None])[:, 0], is_person.float())
    # Telling places from organisations is of no use later, but it teaches what else a capital can mean.
    other_kinds = cross_entropy(scores[:, 1:], kinds - 1, ignore_index=-1)
    return in_context + 0.2 * alone + 0.3 * other_kinds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, nargs="+", help="JSON Lines files of labelled text")
    parser.add_argument("--corpora", type=Path, required=True, help="the corpora folder of nltk_data")
    parser.add_argument("--spacy-model", type=Path, required=True, help="the folder of en_core_web_lg")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    rng = np.random.default_rng(args.seed)

    sources = Sources(args.labelled, args.corpora, args.seed)
    knowledge = gather(args.spacy_model, sources.word_lists())
    network = Network(knowledge)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.08, fused=True)
    for epoch in range(args.epochs):
        features, *labels = to_inputs(sources.epoch(), knowledge, rng)
        *inputs, kinds, cases = (torch.from_numpy(array.astype(np.int64)) for array in (*features, *labels))
        batches = torch.randperm(len(kinds)).split(BATCH)[:-1]
        total = 0.0
        for step, batch in enumerate(batches):
            progress = (epoch + step / len(batches)) / args.epochs
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(progress / 0.03, 1 - progress)
            loss = loss_of(network, [array[batch] for array in inputs], kinds[batch], cases[batch])
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: {len(kinds)} words, loss {total / len(batches):.4f}", flush=True)
    export(network, knowledge, args.out)


if __name__ == "__main__":
    main()
