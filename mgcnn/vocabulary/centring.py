"""What a model's embeddings have in common. Taking it away brings unrelated texts' cosines near 0."""

import numpy as np

from mgcnn.vocabulary.transformer import Encoder

_NEAR_ZERO = 0.1  # a mean cosine of unrelated texts that needs no correction
# Model-written, and as unlike each other as could be in subject and form.
UNRELATED_TEXTS = """\
Why do leaves turn yellow in autumn?
The committee postponed its vote until March.
stainless steel garden trowel with ash handle
I forgot my umbrella on the train again.
Whisk the eggs and fold in the flour.
How far is Neptune from the sun?
Northfield Dental Practice
The goalkeeper saved two penalties.
Interest rates rose for the third quarter running
Could you lend me a ladder?
segmentation fault when parsing an empty array
A history of Byzantine mosaics
My knee hurts after climbing stairs.
When does the ferry leave for the islands?
The tenant shall give sixty days' notice.
wireless mouse, black
What a dull film that was!
Otters hold hands while they sleep.
Can toddlers learn two languages at once?
48 Harbour Road, Wellington
Heavy snow is expected in the mountains tonight.
violin concerto in D minor
Who invented the printing press?
The brakes squeak at low speed.
Thanks for the lovely birthday flowers
senior accountant, part time
Is it rude to leave a wedding early?
Prime numbers never run out.
Please water the ferns on Tuesday.
Miners strike over unpaid wages
Margaret Okafor
Where should we hang the mirror?""".splitlines()


def embedding_centre(transformer: Encoder, embeddings: np.ndarray) -> np.ndarray:
    """What the model gives to any text, and most of what else these `embeddings` share."""
    unrelated = transformer.embed(UNRELATED_TEXTS)
    # Some models, such as E5, give any two texts a cosine of 0.7.
    mean_cosine = (unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean()
    offset = unrelated.mean(axis=0) * (mean_cosine > _NEAR_ZERO)
    # The mean of a few texts is trusted less, as it is mostly those texts themselves.
    return offset + 0.7 * (embeddings - offset).sum(axis=0) / (len(embeddings) + 30)
