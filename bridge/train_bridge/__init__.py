"""`train_bridge`: any game, one decision at a time, over JSON lines."""
