"""What the kernels take from the definitions, repeated because importing `mgcnn.nn` imports torch."""

TINY_SQUARE = 1e-6
KINDS, DIGIT = 3, 0
LONGEST_RUN, LONGEST_IDIOM = 4, 3
OVERLAP_FEATURES = 2 * LONGEST_RUN + 4
POOLS, FADING, FEATURE_SCALE = 6, 0.7, 4.0
NEUTRAL_COSINE, COPY_LOGIT = 0.625, 8.0
