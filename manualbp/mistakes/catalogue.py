"""Every mistake, by its id. Of two that give the same numbers, the one that is listed first is named."""

from manualbp.mistakes.families import averaging, gradients, handling, output, penalty, sending_back, slopes
from manualbp.mistakes.mistake import Mistake

FAMILIES = (penalty, averaging, output, slopes, sending_back, gradients, handling)
CATALOGUE = {each.id: each for family in FAMILIES for each in vars(family).values() if isinstance(each, Mistake)}


def listing() -> str:
    rows = [("id", "where", "what the code does"), *((m.id, m.where, m.what) for m in CATALOGUE.values())]
    return "\n".join(f"{name:<31}{where:<10}{what}" for name, where, what in rows)
