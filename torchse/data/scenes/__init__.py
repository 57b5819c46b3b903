"""All that is made up for training: voices, noises, rooms and their mixtures."""
