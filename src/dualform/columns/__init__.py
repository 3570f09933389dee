"""From typed columns to numbers, by what the training rows alone say."""
