"""Hosting any game on the Coworld platform. The player imports this, so it stays empty."""
