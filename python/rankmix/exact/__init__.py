"""What follows from a model without data: codes, counts, variation, and the voters needed."""
