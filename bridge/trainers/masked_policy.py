"""The first `policy.zip` files pickled their policy's class under this module's name."""

from cogsuite.training.masked_policy import MaskedPolicy as MaskedPolicy
