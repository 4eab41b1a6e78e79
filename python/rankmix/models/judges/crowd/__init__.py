"""One model for every shape of ranking, with a sharpness for each voter."""
