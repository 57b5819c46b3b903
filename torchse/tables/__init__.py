"""Reading and writing manifests, names and speaker lists."""
