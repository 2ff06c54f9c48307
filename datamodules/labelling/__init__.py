"""Training pairs that nobody has to label: made up, mined, or labelled by a teacher."""
