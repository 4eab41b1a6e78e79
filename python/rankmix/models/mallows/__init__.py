"""Models in which a ranking is less likely the further it lies from a consensus."""

# Released pickles look for it here.
from rankmix.models.mallows.model import Mallows as Mallows
