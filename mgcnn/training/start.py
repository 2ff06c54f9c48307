"""The one step that prepares what a network starts from: its tokenizer, its vectors and its prior."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from mgcnn.datamodules import PairDataModule, TextDataModule
from mgcnn.errors import InputError
from mgcnn.evaluation.overlap import falls_with_overlap
from mgcnn.inference.folder import load_model
from mgcnn.inference.stored import TorchModel
from mgcnn.nn import MLP, AlignmentPooling
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.nn.prior import choose_prior
from mgcnn.supervision.rewordings import Rewordings, find_rewordings
from mgcnn.task import Task
from mgcnn.training.transfer import copy_weights, suited_to_texts, text_encoder_of
from mgcnn.vocabulary.building import Vocabulary, build_vocabulary, count_tokens, transformer_vocabulary
from mgcnn.vocabulary.embedding_settings import NotAnEncoderError
from mgcnn.vocabulary.scripts import known_scripts
from mgcnn.vocabulary.subwords import load_tokenizer
from mgcnn.vocabulary.tokenizer import Tokenizer
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER
from mgcnn.vocabulary.vectors.sources import may_be_transformer
from mgcnn.vocabulary.vectors.starting import WEIGHT_LOGIT_SCALE

log = logging.getLogger(__name__)

PRIOR = 8.0


@dataclass
class Start:
    vocabulary: Vocabulary
    task: Task | None = None  # None in pretraining
    built_in: dict[str, Any] = field(default_factory=dict)  # the settings of `Network` that the data decides
    model: TorchModel | None = None  # in the folder `init`
    data: PairDataModule | None = None  # unless a checkpoint's weights will be loaded
    idioms: set[tuple[int, ...]] = field(default_factory=set)

    def initialise(self, network: Network | TextEncoder, init: str) -> None:
        """Set the weights of a new network that don't start at random."""
        tokenizer = self.vocabulary.tokenizer
        if self.data and isinstance(network, Network) and network.typos is not None:
            network.typos.spell(tokenizer)
        if self.idioms and (idioms := text_encoder_of(network).idioms):
            idioms.fill(self.idioms, text_encoder_of(self.model.network).idioms if self.model else None)
        if self.model:
            theirs, ours = (task and (task.kind, task.classes) for task in (self.model.task, self.task))
            copy_weights(self.model.network, network, init, same_task=theirs == ours)
        elif self.data and isinstance(network, Network) and network.prior:
            train = self.data.splits["train"]
            pairs = list(zip(train.text_a, train.text_b, strict=True))
            choose_prior(network.text, tokenizer, pairs, self.data.task.targets(train), self.data.device)
            if self.vocabulary.fitted:
                _add_alignment_to_prior(network)


def prepare_start(settings: Any, data: TextDataModule) -> Start:
    """`settings` are a module's `hparams`, and `data` has been read."""
    start = _from_folder(settings, data) if settings.init else Start(_new_vocabulary(settings, data))
    if not isinstance(data, PairDataModule):
        return start
    start.task, start.data, start.built_in = data.task, data, {"prior": settings.prior or 0.0}
    if _similar_means_positive(data):
        earlier = start.model and start.model.network
        wants_prior = settings.transformer or (start.vocabulary.fitted and has_few_labels(settings, data))
        prior = getattr(earlier, "prior", 0.0) if earlier else PRIOR * bool(wants_prior)
        scripts = known_scripts(data.training_texts(), start.vocabulary.tokenizer)
        start.built_in = {
            "prior": prior if settings.prior is None else settings.prior,
            "copies_match": settings.copies_match,
            "typos_match": "augmented_pairs" in data.summary(),
            "scripts": sorted({*scripts, *getattr(earlier, "scripts", ())}),
        }
    if start.model and (known := text_encoder_of(start.model.network).idioms):
        start.idioms.update(known.listed())
    if settings.idioms:
        start.idioms |= rewordings(settings, data, start.vocabulary.tokenizer).idioms
    start.built_in |= {"idioms": len(start.idioms)} if start.idioms else {}
    return start


def rewordings(settings: Any, data: PairDataModule, tokenizer: Tokenizer) -> Rewordings:
    if settings.transformer or settings.freeze_encoder or not _similar_means_positive(data):
        return Rewordings()
    return find_rewordings(data.splits["train"], data.task.targets(data.splits["train"]), tokenizer)


def known_vocabulary(proto: bytes, tuned_rows: int, transformer: Any, max_tokens: int) -> Vocabulary:
    """That of a network whose weights will be loaded."""
    tokenizer = load_tokenizer(
        proto, min(max_tokens, transformer["max_tokens"]) if transformer else max_tokens
    )
    counts = np.zeros(tokenizer.vocab_size, dtype=np.int64)
    return Vocabulary(tokenizer, None, tuned_rows, counts, coverage=None, transformer=transformer)


def _from_folder(settings: Any, data: TextDataModule) -> Start:
    model = load_model(settings.init, trust_code=settings.trust_code)
    text, is_matching = text_encoder_of(model.network), isinstance(data, PairDataModule)
    if bool(text.transformer) != settings.get("transformer", False):
        cure = f"{'Add' if text.transformer else 'Leave out'} the overlay encoder-transformer."
        raise InputError(
            f"`init` {settings.init} {'takes' if text.transformer else 'does not take'} its word vectors "
            f"from a transformer. {cure if is_matching else 'Those cannot be pretrained here.'}"
        )
    model = suited_to_texts(model, data.training_texts, settings.vocab_size)
    vocabulary = known_vocabulary(
        model.tokenizer.proto, text.tuned_rows, text.transformer, settings.max_tokens
    )
    if not is_matching:  # pretraining draws its noise words by their counts
        vocabulary.counts = count_tokens(vocabulary.tokenizer, data.training_texts())
    return Start(vocabulary, model=model)


def _new_vocabulary(settings: Any, data: TextDataModule) -> Vocabulary:
    def build(fitted: bool) -> Vocabulary:
        return build_vocabulary(
            data.training_texts,
            data.fingerprint,
            size=settings.vocab_size,
            max_tokens=settings.max_tokens,
            vectors=settings.vectors,
            dim=settings.dim,
            borrow=settings.borrow_vocabulary,
            fitted=fitted,
            device=data.device,
        )

    if not isinstance(data, PairDataModule):
        return build(fitted=False)
    if settings.transformer:
        # Its own embeddings are the better start, but enough labels lift the encoder's vectors above them.
        name, few = settings.vectors or DEFAULT_ENCODER, has_few_labels(settings, data)
        return transformer_vocabulary(name, settings.max_tokens, own_embeddings=few)
    can_fit = may_be_transformer(settings.vectors) and settings.dim > 1
    if settings.fit_vectors and not can_fit:
        raise InputError("`model.fit_vectors` needs a Hugging Face transformer in `vectors`.")
    fitting_helps = has_few_labels(settings, data) or data.unlabelled is not None
    if settings.fit_vectors is None and can_fit and fitting_helps:
        try:
            return build(fitted=True)
        except NotAnEncoderError as error:  # a static model has a token table, but nothing to fit it to
            log.warning("The starting vectors are not fitted to the texts: %s", error)
    return build(fitted=bool(settings.fit_vectors))


@torch.no_grad()
def _add_alignment_to_prior(network: Network) -> None:
    """Start the recommended head on the mean best match of two-token phrases, by a fitted table's weights."""
    pooling, head = network.pooling, network.head
    if not (isinstance(pooling, AlignmentPooling) and isinstance(head, MLP)):
        return
    pooling.by_word.weight[0, -1] = WEIGHT_LOGIT_SCALE
    levels = 1 + len(network.text.encoder.level_names())
    side = 2 * pooling.hidden + 2 * levels + 1
    phrases = 2 * pooling.hidden + min(1, levels - 1)
    if network.symmetric and network.two_sided:  # the first row is then the mean of both texts'
        head.direct.weight[0, phrases] = 1.0
    else:
        head.direct.weight[0, [phrases, side + phrases]] = 0.5


def has_few_labels(settings: Any, data: Any) -> bool:
    """A group counts once, since its candidates share their query and are often mined."""
    train = data.splits["train"]
    grouped = data.task.kind == "ranking" or train.groups is not None
    return (int(train.group_ids().max()) + 1 if grouped else len(train)) < settings.few_labels


def _similar_means_positive(data: PairDataModule) -> bool:
    """False for more than two classes, and for labels such as "contradicts", which fall as texts agree."""
    if data.task.outputs > 1:
        return False
    if "train_mined_negatives" in data.summary():  # they were chosen for their overlap
        return True
    return not falls_with_overlap(data.splits["train"], data.task.targets(data.splits["train"]))
