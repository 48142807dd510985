"""Each theorem of the two papers as an experiment, for `probing-gym reproduce`."""

from probing_baselines.claims.russo import RUSSO
from probing_baselines.claims.zolghadr import ZOLGHADR

CLAIMS = (*ZOLGHADR, *RUSSO)
