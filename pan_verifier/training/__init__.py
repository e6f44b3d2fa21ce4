"""Makes model folders from labelled texts and a recipe."""
