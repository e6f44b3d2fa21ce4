"""The torch side of the detectors, imported only to train, to convert or to use a GPU."""
