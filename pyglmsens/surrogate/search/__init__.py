"""``degree="auto"``: finding the model from the runs. Start at ``choice``."""
