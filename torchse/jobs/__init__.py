"""Many files in, many out: which output each input gets, and running them through a model."""
