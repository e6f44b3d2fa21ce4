"""The files that users bring: PAN's datasets, truth and answers, corpora and documents."""
