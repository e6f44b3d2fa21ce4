"""How much of a document is machine-written, and where."""
