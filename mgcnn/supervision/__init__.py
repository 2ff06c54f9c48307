"""Training pairs that nobody has to label: augmented, mined, or labelled by a teacher."""
